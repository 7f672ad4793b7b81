// Programs that know nothing of MPI, and are not linked to it.
#include <hip/hip_runtime.h>

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iostream>
#include <numeric>
#include <thread>
#include <vector>

#include "cases.hpp"

namespace {

using namespace rocshmem;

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

/// Transfers that are large enough to have requests of their own, in both directions at once.
void large() {
  constexpr std::size_t kWords = (5 << 20) / 8;
  rocshmem_init();
  const int other = 1 - rocshmem_my_pe();
  auto* signal = static_cast<std::uint64_t*>(rocshmem_calloc(1, 8));
  auto* data = static_cast<long*>(rocshmem_malloc(kWords * 8));
  for (long round = 1; round <= 8; ++round) {
    std::vector<long> sent(kWords);
    std::iota(sent.begin(), sent.end(), round * long{kWords});
    std::vector<long> got(kWords);
    rocshmem_long_put_signal(data, sent.data(), kWords, signal, 1, ROCSHMEM_SIGNAL_ADD, other);
    rocshmem_ulong_wait_until(signal, ROCSHMEM_CMP_EQ, round);
    require(std::equal(sent.rbegin(), sent.rend(), std::reverse_iterator(data + kWords)),
            "a signal follows all of its data");
    rocshmem_long_get(got.data(), data, kWords, other);
    require(got == sent, "a get returns what was put");
    rocshmem_barrier_all();
  }
  rocshmem_finalize();
}

/// The heap grows many times, unless one large block has made room for all the allocations.
template <bool kInOneStep>
void grow() {
  constexpr std::size_t kBlocks = 80;
  constexpr std::size_t kBytes = 8 << 20;
  rocshmem_init();
  if (kInOneStep) rocshmem_free(rocshmem_malloc(kBlocks * kBytes));
  for (std::size_t count = 0; count < kBlocks; ++count) {
    auto* block = static_cast<char*>(rocshmem_malloc(kBytes));
    require(block != nullptr, "the heap grows");
    char* last = block + kBytes - 1;
    rocshmem_char_p(last, 7, 1 - rocshmem_my_pe());
    rocshmem_barrier_all();
    require(*last == 7, "a put reaches the end of each block");
  }
  test::exchange();
  rocshmem_finalize();
}

/// Their records fill far more than 64 of the arena's first chunks.
void many_teams() {
  rocshmem_init();
  for (int count = 0; count < 2000; ++count) {
    rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
    require(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 2, nullptr, 0, &team) == 0,
            "there is room for the team");
  }
  test::exchange();
  rocshmem_finalize();
}

/// Each thread has a p_sync of its own, and the PEs start their threads in opposite orders.
void threads_on_one_set() {
  rocshmem_init();
  auto* words = static_cast<long*>(rocshmem_calloc(6, sizeof(long)));
  const auto sum = [words](long thread) {
    std::this_thread::sleep_for(std::chrono::milliseconds(thread == rocshmem_my_pe() ? 0 : 50));
    long* own = words + 3 * thread;
    own[0] = 10 + thread;
    rocshmem_ctx_long_sum_to_all(ROCSHMEM_CTX_DEFAULT, own + 1, own, 1, 0, 0, 2, nullptr, own + 2);
    require(own[1] == 2 * (10 + thread), "a thread gets the sum of its own operands");
  };
  std::thread other(sum, 1);
  sum(0);
  other.join();
  rocshmem_finalize();
}

/// Collective. A new id, made by the PE that is named.
rocshmem_uniqueid_t id_from(int pe) {
  rocshmem_uniqueid_t id{};
  require(rocshmem_get_uniqueid(&id) == 0, "there is an id");
  void* made = rocshmem_malloc(sizeof id);
  rocshmem_putmem(made, &id, sizeof id, rocshmem_my_pe());
  rocshmem_barrier_all();
  rocshmem_getmem(&id, made, sizeof id, pe);
  rocshmem_free(made);
  return id;
}

bool joins(int rank, int size, const rocshmem_uniqueid_t& id) {
  rocshmem_init_attr_t attr{};
  rocshmem_set_attr_uniqueid_args(rank, size, &id, &attr);
  return rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr) == 0;
}

/// Four PEs, as the rows and the columns of a square.
void nest_by_id() {
  rocshmem_init();
  const int me = rocshmem_my_pe();
  const rocshmem_uniqueid_t all = id_from(0);
  const rocshmem_uniqueid_t row = id_from(me / 2 * 2);
  const rocshmem_uniqueid_t column = id_from(me % 2);
  require(!joins(me % 2, 2, row), "a part of the job is refused");
  require(!joins(me < 2 ? me : 5 - me, 4, id_from(0)), "another order is refused on every PE");
  for (int again = 0; again < 2; ++again) require(joins(me, 4, all), "the same job is granted");
  for (int depth = 0; depth < 3; ++depth) rocshmem_finalize();

  require(joins(me % 2, 2, row), "a job may follow the last finalize");
  require(!joins(me / 2, 2, column), "other members are refused, though rank and size may fit");
  if (me >= 2) rocshmem_finalize();
  require(!joins(me / 2, 2, column), "so is a job of which one member is in another");
  if (me >= 2) return;
  rocshmem_init();
  rocshmem_finalize();
  test::exchange();
  rocshmem_finalize();
}

template <void (*kLeave)(int), int kStatus>
void leave_early() {
  rocshmem_init();
  rocshmem_barrier_all();
  if (rocshmem_my_pe() == 1) kLeave(kStatus);
  rocshmem_barrier_all();
  require(false, "the barrier does not end");
}

/// Each PE has words in a buffer, and an exit handler that calls the library.
void exit_with_handlers() {
  std::ios::sync_with_stdio(false);
  rocshmem_init();
  static const int me = rocshmem_my_pe();
  std::cout << "PE " << me << " has written\n";
  const auto handler = [] {
    rocshmem_barrier_all();
    rocshmem_finalize();
    std::cout << "PE " << me << " has run its handler\n";
  };
  require(std::atexit(handler) == 0, "there is room for a handler");
  rocshmem_barrier_all();
  if (me == 1) rocshmem_global_exit(0);
  rocshmem_finalize();
}

void linger() {
  rocshmem_init();
  const bool is_late = rocshmem_my_pe() == 1;
  rocshmem_finalize();
  if (is_late) std::this_thread::sleep_for(std::chrono::seconds(1));
}

}  // namespace

int main(int argc, char** argv) {
  return test::run_case(argc, argv,
                        {{"exchange", exchange},
                         {"atomics", atomics},
                         {"blocked_target", blocked_target},
                         {"idle", idle},
                         {"huge", huge},
                         {"large", large},
                         {"grow", grow<false>},
                         {"grow_in_one_step", grow<true>},
                         {"linger", linger},
                         {"many_teams", many_teams},
                         {"threads_on_one_set", threads_on_one_set},
                         {"nest_by_id", nest_by_id},
                         {"fail", leave_early<std::exit, 9>},
                         {"exit_0", leave_early<std::exit, 0>},
                         {"exit_256", leave_early<std::exit, 256>},
                         {"vanish", leave_early<::_exit, 0>},
                         {"no_finalize", [] { rocshmem_init(); }},
                         {"global_exit", leave_early<rocshmem_global_exit, 9>},
                         {"exit_with_handlers", exit_with_handlers}});
}
