// Control groups as Slurm and containers lay them out, in a folder that stands for the root.
#include "backend/host_memory.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace anyshmem::detail {
namespace {

class Cgroups : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    const std::filesystem::path file = root_ + path;
    create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  }

  [[nodiscard]] std::optional<std::uint64_t> limit() const { return cgroup_memory_limit(root_); }

 private:
  std::string root_ = testing::TempDir() + "anyshmem-cgroups-XXXXXX";
};

TEST_F(Cgroups, TheLowestAncestorOfVersion2Counts) {
  EXPECT_EQ(limit(), std::nullopt);
  write("/proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate");
  write("/proc/self/cgroup", "0::/slurmstepd.scope/job_7/step_0/user/task_0");
  const std::string scope = "/sys/fs/cgroup/slurmstepd.scope";
  write(scope + "/job_7/step_0/user/task_0/memory.max", "max");
  write(scope + "/job_8/memory.max", "1");
  EXPECT_EQ(limit(), std::nullopt);
  write(scope + "/job_7/memory.max", "17179869184");
  EXPECT_EQ(limit(), 17179869184U);
  write(scope + "/job_7/step_0/user/memory.max", "34359738368");
  EXPECT_EQ(limit(), 17179869184U);
  write(scope + "/job_7/step_0/user/task_0/memory.max", "4096");
  EXPECT_EQ(limit(), 4096U);
}

TEST_F(Cgroups, Version1IsFoundByItsController) {
  write("/proc/self/mountinfo",
        "31 30 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu\n"
        "32 30 0:28 / /cg/the\\040memory rw - cgroup cgroup rw,memory,pids\n"
        "33 30 0:29 / /cg/unified rw - cgroup2 cgroup2 rw");
  write("/proc/self/cgroup", "5:cpu:/other\n4:memory,pids:/slurm/job_7/step:0\n0::/");
  write("/cg/the memory/other/memory.limit_in_bytes", "1");
  write("/cg/the memory/slurm/job_7/step:0/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(limit(), 9223372036854771712U);
  write("/cg/the memory/slurm/job_7/memory.limit_in_bytes", "8192");
  EXPECT_EQ(limit(), 8192U);
}

TEST_F(Cgroups, AContainerMountsItsOwnGroup) {
  write("/proc/self/mountinfo", "32 30 0:28 /pods/a /sys/fs/cgroup/memory ro - cgroup c rw,memory");
  write("/proc/self/cgroup", "4:memory:/pods/a");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8192");
  EXPECT_EQ(limit(), 8192U);
  write("/sys/fs/cgroup/memory/memory.stat", "cache 1\nhierarchical_memory_limit 4096");
  EXPECT_EQ(limit(), 4096U);
  write("/proc/self/cgroup", "4:memory:/pods/b");
  EXPECT_EQ(limit(), std::nullopt);

  write("/proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw");
  write("/proc/self/cgroup", "0::/");
  write("/sys/fs/cgroup/memory.max", "12288");
  EXPECT_EQ(limit(), 12288U);
}

}  // namespace
}  // namespace anyshmem::detail
