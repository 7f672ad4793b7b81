// Programs that know nothing of MPI, and are not linked to it.
#include <hip/hip_runtime.h>

#include <chrono>
#include <ctime>
#include <thread>

#include "cases.hpp"

namespace {

using namespace rocshmem;
using test::require;

constexpr int kThreads = 64;
constexpr int kAdds = 50;

void check(hipError_t result) { require(result == hipSuccess, "a HIP call succeeds"); }

void exchange() {
  for (int round = 0; round < 2; ++round) {
    rocshmem_init();
    test::exchange();
    rocshmem_finalize();
  }
}

/// counters[1] sums the old values, which are all different only if every addition was atomic.
__host__ __device__ void add(long* counters) {
  long sum = 0;
  for (int i = 0; i < kAdds; ++i) sum += rocshmem_long_atomic_fetch_add(&counters[0], 1, 0);
  rocshmem_long_atomic_add(&counters[1], sum, 0);
  for (int i = 0; i < kAdds; ++i) rocshmem_long_atomic_inc(&counters[2], 0);
}

__global__ void add_kernel(long* counters) { add(counters); }

void atomics() {
  rocshmem_init();
  auto* counters = static_cast<long*>(rocshmem_calloc(3, sizeof(long)));
  hipLaunchKernelGGL(add_kernel, 2, kThreads / 2, 0, nullptr, counters);
  add(counters);
  check(hipDeviceSynchronize());
  rocshmem_barrier_all();
  const long total = long{rocshmem_n_pes()} * (kThreads + 1) * kAdds;
  require(rocshmem_long_g(&counters[0], 0) == total, "no fetching addition is lost");
  require(rocshmem_long_g(&counters[1], 0) == total * (total - 1) / 2, "no old value repeats");
  require(rocshmem_long_g(&counters[2], 0) == total, "no increment is lost");
  test::exchange();
  rocshmem_finalize();
}

__global__ void wait_kernel(int* flag) { rocshmem_int_wait_until(flag, ROCSHMEM_CMP_EQ, 2); }

/// PE 1 sits in a runtime call behind a waiting kernel, which only its proxy can release.
void blocked_target() {
  rocshmem_init();
  auto* flags = static_cast<int*>(rocshmem_calloc(3, sizeof(int)));
  void* spare = nullptr;
  check(hipMalloc(&spare, 1 << 20));
  for (int call = 0; call < 3; ++call) {
    rocshmem_barrier_all();
    if (rocshmem_my_pe() == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      rocshmem_int_p(&flags[call], 1, 1);
      rocshmem_fence();
      require(rocshmem_int_atomic_fetch_inc(&flags[call], 1) == 1, "the put came first");
    } else if (rocshmem_my_pe() == 1) {
      hipLaunchKernelGGL(wait_kernel, 1, 1, 0, nullptr, &flags[call]);
      int seen = 0;
      if (call == 0) check(hipDeviceSynchronize());
      if (call == 1) check(hipFree(spare));
      check(hipMemcpy(&seen, &flags[call], sizeof seen, hipMemcpyDeviceToHost));
      require(seen == 2, "the kernel saw the flag");
    }
  }
  rocshmem_finalize();
}

void idle() {
  using namespace std::chrono_literals;
  rocshmem_init();
  test::exchange();
  std::this_thread::sleep_for(1s);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(1s);
  const double share = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  std::printf("idle: %.2f%% of a core\n", 100 * share);
  require(share < 0.02, "an idle PE uses under 2% of a core");
  rocshmem_finalize();
}

/// Past 2 GiB, where an int runs out. Only the marked pages of the source are ever touched.
void huge() {
  constexpr std::size_t kBytes = (std::size_t{2} << 30) + (3 << 20) + 8;
  constexpr std::size_t kWords = kBytes / 8;
  constexpr std::size_t kStride = (kWords - 1) / 64;
  rocshmem_init();
  auto* dest = static_cast<long*>(rocshmem_malloc(kBytes));
  auto* source = static_cast<long*>(std::calloc(kWords, 8));
  require(dest != nullptr && source != nullptr, "there is memory");
  if (rocshmem_my_pe() == 0) {
    for (std::size_t at = 0; at < kWords; at += kStride) source[at] = static_cast<long>(at + 1);
    rocshmem_putmem(dest, source, kBytes, 1);
    rocshmem_quiet();
    for (std::size_t at = 0; at < kWords; at += kStride) {
      require(rocshmem_long_g(&dest[at], 1) == source[at], "every mark arrives in its place");
    }
  }
  std::free(source);
  rocshmem_finalize();
}

/// The heap grows many times, unless one large block has made room for all the allocations.
template <bool kInOneStep>
void grow() {
  constexpr std::size_t kBlocks = 80;
  constexpr std::size_t kBytes = 8 << 20;
  rocshmem_init();
  if (kInOneStep) rocshmem_free(rocshmem_malloc(kBlocks * kBytes));
  for (std::size_t block = 0; block < kBlocks; ++block) rocshmem_malloc(kBytes);
  test::exchange();
  rocshmem_finalize();
}

void linger() {
  rocshmem_init();
  const bool is_late = rocshmem_my_pe() == 1;
  rocshmem_finalize();
  if (is_late) std::this_thread::sleep_for(std::chrono::seconds(1));
}

void fail() {
  rocshmem_init();
  rocshmem_barrier_all();
  if (rocshmem_my_pe() == 1) std::exit(9);
  rocshmem_barrier_all();
  require(false, "the barrier does not end");
}

void global_exit() {
  rocshmem_init();
  rocshmem_barrier_all();
  if (rocshmem_my_pe() == 1) rocshmem_global_exit(9);
  rocshmem_barrier_all();
  require(false, "the barrier does not end");
}

}  // namespace

int main(int argc, char** argv) {
  return test::run_case(argc, argv,
                        {{"exchange", exchange},
                         {"atomics", atomics},
                         {"blocked_target", blocked_target},
                         {"idle", idle},
                         {"huge", huge},
                         {"grow", grow<false>},
                         {"grow_in_one_step", grow<true>},
                         {"linger", linger},
                         {"fail", fail},
                         {"global_exit", global_exit}});
}
