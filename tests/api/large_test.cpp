// Heaps, transfers and collectives beyond 4 GiB. Only run on a GPU.
#include "support/kernel.hpp"

namespace anyshmem::test {
namespace {

constexpr std::size_t kLargeWords = (std::size_t{5} << 30) / 8 + 1;

/// Writes or checks words that differ at every index and on every PE.
struct Sweep {
  std::uint64_t* words;
  std::uint64_t pe;
  bool write;

  __device__ void operator()(Verifier verify) const {
    for (std::size_t i = thread_in_grid(); i < kLargeWords; i += threads_in_grid()) {
      const std::uint64_t value = (i + 1) * 0x9e3779b97f4a7c15 + pe;
      write ? void(words[i] = value) : verify(words[i] == value);
    }
    if (!write) verify(words[kLargeWords] == 0);
  }
};

class Large : public testing::Test {
 protected:
  Large() {
    run_in_kernel(Sweep{source_.at(), static_cast<std::uint64_t>(me()), true}, 1024, 256);
    rocshmem_barrier_all();
  }

  void check_and_clear(int sender) const {
    stream_.synchronize();
    rocshmem_barrier_all();
    run_in_kernel(Sweep{dest_.at(), static_cast<std::uint64_t>(sender), false}, 1024, 256);
    check(hipMemsetAsync(dest_.at(), 0, kLargeWords * 8, stream_.get()));
    stream_.synchronize();
    rocshmem_barrier_all();
  }

  Words source_{kLargeWords};
  Words dest_{kLargeWords + 1};
  Stream stream_;
};

struct LargePut {
  std::uint64_t* dest;
  const std::uint64_t* source;

  __device__ void operator()(Verifier /*verify*/) const {
    rocshmem_putmem_wg(dest, source, kLargeWords * 8, next());
  }
};

TEST_F(Large, PutOfFiveGibibytes) {
  rocshmem_putmem(dest_.at(), source_.at(), kLargeWords * 8, next());
  check_and_clear(previous());
  rocshmem_putmem_on_stream(dest_.at(), source_.at(), kLargeWords * 8, next(), stream_.get());
  check_and_clear(previous());
  run_in_kernel(LargePut{dest_.at(), source_.at()}, 1, 1024);
  check_and_clear(previous());
}

TEST_F(Large, BroadcastOfFiveGibibytes) {
  rocshmem_ctx_ulong_broadcast(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, dest_.at(), source_.at(),
                               kLargeWords, 0);
  check_and_clear(0);
  rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, dest_.at(), source_.at(), kLargeWords * 8,
                                  pes() - 1, stream_.get());
  check_and_clear(pes() - 1);
}

}  // namespace
}  // namespace anyshmem::test
