// Which GPU init takes. Runs on 2 PEs of one machine, with the cpu platform and with the hip one.
#include "choice.hpp"

namespace anyshmem::test {
namespace {

TEST(Choice, APeTakesTheGpuOfItsLocalRank) {
  EXPECT_EQ(gpu_after_init(std::nullopt), rocshmem::rocshmem_my_pe());
}

TEST(Choice, TheSettingGoesBeforeTheRank) {
  for (const int gpu : {0, 1}) {
    const Variable setting("ANYSHMEM_GPU", std::to_string(gpu));
    EXPECT_EQ(gpu_after_init(std::nullopt), gpu);
  }
}

TEST(Choice, TheProgramGoesBeforeBoth) {
  for (const int gpu : {0, 1}) {
    EXPECT_EQ(gpu_after_init(gpu), gpu);
    const Variable setting("ANYSHMEM_GPU", std::to_string(1 - gpu));
    EXPECT_EQ(gpu_after_init(gpu), gpu);
  }
}

TEST(CpuDevice, HasWhicheverGpuTheSettingNames) {
  const Variable setting("ANYSHMEM_GPU", "5");
  EXPECT_EQ(gpu_after_init(std::nullopt), 5);
}

}  // namespace
}  // namespace anyshmem::test
