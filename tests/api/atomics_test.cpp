// Each atomic does what its name says, and all are atomic against each other.
#include <algorithm>
#include <thread>

#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

/// Works on the middle one of three elements. A fence separates calls whose order matters.
template <typename T>
struct EveryAtomic {
  T* elements;
  int pe;

  __host__ __device__ void operator()(Verifier verify) const {
    T* x = elements + 1;
    const auto holds = [&](T expected) {
      rocshmem_fence();
      return rocshmem_atomic_fetch<T>(x, pe) == expected;
    };
    rocshmem_atomic_set<T>(x, T(-5), pe);
    verify(holds(T(-5)));
    verify(rocshmem_atomic_swap<T>(x, T(7) / 2, pe) == T(-5) && holds(T(7) / 2));
    if constexpr (std::is_integral_v<T>) {
      constexpr T kHigh = T(1) << (8 * sizeof(T) - 2);
      rocshmem_atomic_add<T>(x, T(-4), pe);
      verify(holds(T(-1)));
      rocshmem_atomic_inc<T>(x, pe);  // The carry must not reach the neighbour.
      verify(holds(0));
      verify(rocshmem_atomic_fetch_add<T>(x, kHigh, pe) == 0 && holds(kHigh));
      verify(rocshmem_atomic_fetch_inc<T>(x, pe) == kHigh && holds(kHigh + 1));
      verify(rocshmem_atomic_compare_swap<T>(x, 1, 9, pe) == kHigh + 1 && holds(kHigh + 1));
      verify(rocshmem_atomic_compare_swap<T>(x, kHigh + 1, 12, pe) == kHigh + 1 && holds(12));
      verify(rocshmem_atomic_fetch_and<T>(x, 10, pe) == 12 && holds(8));
      verify(rocshmem_atomic_fetch_or<T>(x, kHigh | 9, pe) == 8 && holds(kHigh | 9));
      verify(rocshmem_atomic_fetch_xor<T>(x, 3, pe) == (kHigh | 9) && holds(kHigh | 10));
      rocshmem_atomic_and<T>(x, kHigh | 6, pe);
      verify(holds(kHigh | 2));
      rocshmem_atomic_or<T>(x, 6, pe);
      verify(holds(kHigh | 6));
      rocshmem_atomic_xor<T>(x, kHigh | 3, pe);
      verify(holds(5));
    }
    verify(rocshmem_g<T>(x - 1, pe) == T(11) && rocshmem_g<T>(x + 1, pe) == T(33));
  }
};

template <typename T>
void check_every_atomic() {
  const Array<T> elements(std::vector<T>{11, 22, 33});
  for (const int pe : {me(), next()}) run_on_each_side(EveryAtomic<T>{elements.at(), pe});
}

TEST(Atomics, OfInt) { check_every_atomic<int>(); }
TEST(Atomics, OfUnsignedLong) { check_every_atomic<unsigned long>(); }
TEST(Atomics, OfFloat) { check_every_atomic<float>(); }
TEST(Atomics, OfDouble) { check_every_atomic<double>(); }

/// Hits counters of PE 0 in four ways, and keeps the tickets that it draws.
struct Contend {
  static constexpr int kRounds = 4;
  enum Counter { kTicket, kSum, kSignal, kSwapped, kCounters };
  std::uint64_t* counters;
  std::uint64_t* tickets;

  __host__ __device__ void as(std::size_t contender, bool with_compare_swap) const {
    for (int round = 0; round < kRounds; ++round) {
      tickets[contender * kRounds + round] =
          rocshmem_uint64_atomic_fetch_inc(counters + kTicket, 0);
      rocshmem_uint64_atomic_add(counters + kSum, 3, 0);
      rocshmem_putmem_signal(nullptr, nullptr, 0, counters + kSignal, 5, ROCSHMEM_SIGNAL_ADD, 0);
      for (std::uint64_t guess = 0; with_compare_swap;) {
        const std::uint64_t seen =
            rocshmem_uint64_atomic_compare_swap(counters + kSwapped, guess, guess + 1, 0);
        if (seen == guess) break;
        guess = seen;
      }
    }
  }

  __device__ void operator()(Verifier /*verify*/) const { as(thread_in_grid(), threadIdx.x == 0); }
};

TEST(Atomics, HostsAndKernelsOfAllPesLoseNoUpdateOfOneCounter) {
  constexpr std::size_t kGroups = 3;
  constexpr std::size_t kThreads = 50;
  constexpr std::size_t kHostThreads = 2;
  constexpr std::size_t kTurnsOfAHostThread = 4;
  constexpr std::size_t kOnHost = kHostThreads * kTurnsOfAHostThread;
  constexpr std::size_t kCalls = (kGroups * kThreads + kOnHost) * Contend::kRounds;
  const Words counters(Contend::kCounters);
  const Words tickets(kCalls, Memory::kPinned);
  const Words all_tickets(kCalls * pes());
  const Contend contend{counters.at(), tickets.at()};

  const Kernel kernel(contend, kGroups, kThreads);
  std::vector<std::thread> threads(kHostThreads);
  for (std::size_t thread = 0; thread < kHostThreads; ++thread) {
    threads[thread] = std::thread([&, thread] {
      for (std::size_t turn = thread; turn < kOnHost; turn += kHostThreads) {
        contend.as(kGroups * kThreads + turn, true);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  kernel.finish();
  rocshmem_putmem(all_tickets.at(kCalls * me()), tickets.at(), kCalls * 8, 0);
  rocshmem_barrier_all();

  if (me() != 0) return;
  const std::uint64_t calls = kCalls * pes();
  const std::uint64_t swaps = (kGroups + kOnHost) * Contend::kRounds * pes();
  EXPECT_EQ(counters.read(), (std::vector<std::uint64_t>{calls, 3 * calls, 5 * calls, swaps}));
  std::vector<bool> drawn(calls);
  for (const std::uint64_t ticket : all_tickets.read()) {
    if (ticket < calls) drawn[ticket] = true;
  }
  EXPECT_EQ(std::count(drawn.begin(), drawn.end(), false), 0) << "tickets were never drawn";
}

/// Adds to a counter of this PE until it is told to stop, and reports how often it did.
struct AddUntilStopped {
  std::uint64_t* counter;
  std::uint64_t* stop;
  std::uint64_t* added;

  __device__ void operator()(Verifier /*verify*/) const {
    std::uint64_t count = 0;
    do {
      rocshmem_uint64_atomic_fetch_inc(counter, me());
      ++count;
    } while (rocshmem_uint64_test(stop, ROCSHMEM_CMP_EQ, 1) == 0);
    added[thread_in_grid()] = count;
  }
};

// The kernel outlasts the host's calls, so the two are certain to overlap.
TEST(Atomics, AHostsUpdatesSurviveAKernelThatHammersTheSameCounter) {
  constexpr std::uint64_t kHostCalls = 50;
  const Words counter(1);
  const Words stop(1);
  const Words added(32, Memory::kDevice);
  const Kernel kernel(AddUntilStopped{counter.at(), stop.at(), added.at()}, 1, 32);
  rocshmem_uint64_wait_until(counter.at(), ROCSHMEM_CMP_GT, 0);
  rocshmem_barrier_all();
  for (std::uint64_t i = 0; i < kHostCalls; ++i) {
    rocshmem_uint64_atomic_add(counter.at(), 1, ahead(static_cast<int>(i % 2)));
  }
  rocshmem_barrier_all();
  rocshmem_uint64_atomic_set(stop.at(), 1, me());
  rocshmem_quiet();
  kernel.finish();
  const std::vector<std::uint64_t> counts = added.read();
  EXPECT_EQ(counter.read()[0], std::accumulate(counts.begin(), counts.end(), kHostCalls));
}

}  // namespace
}  // namespace anyshmem::test
