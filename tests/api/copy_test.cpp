// Puts and gets move exactly the bytes they are asked to.
#include <algorithm>
#include <array>

#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

constexpr std::uint8_t kGuard = 0xa5;
constexpr std::size_t kGuardBytes = 64;

struct Transfer {
  Call call;
  std::size_t size;
  std::size_t source_offset;
  std::size_t dest_offset;
  int distance;  ///< To the other PE; zero is this one.

  [[nodiscard]] bool is_get() const { return call == Call::kGet || call == Call::kGetNbi; }
  [[nodiscard]] std::size_t slot_size() const { return (size / kGuardBytes + 4) * kGuardBytes; }
};

/// Makes each transfer into a slot of its own, and checks the whole slot, guard bytes included.
void check_transfers(Group group, const std::vector<Transfer>& transfers) {
  std::size_t total = 0;
  std::size_t longest = 0;
  for (const Transfer& transfer : transfers) {
    total += transfer.slot_size();
    longest = std::max(longest, transfer.slot_size());
  }
  const Array<> source(pattern(longest, me()));
  const Array<> dest(Bytes(total, kGuard));
  const Words signal(1);

  Script script(group);
  std::uint8_t* slot = dest.at();
  for (const Transfer& t : transfers) {
    // A call that has no signal ignores those arguments.
    script.put_signal(slot + kGuardBytes + t.dest_offset, source.at(t.source_offset), t.size,
                      signal.at(), 1, ROCSHMEM_SIGNAL_ADD, ahead(t.distance), t.call);
    slot += t.slot_size();
  }
  script.barrier_all();
  slot = dest.at();
  for (const Transfer& t : transfers) {
    const Bytes sent = pattern(t.slot_size(), ahead(t.is_get() ? t.distance : -t.distance));
    Bytes expected(t.slot_size(), kGuard);
    std::copy_n(&sent[t.source_offset], t.size, &expected[kGuardBytes + t.dest_offset]);
    script.expect(slot, expected,
                  (t.is_get() ? "get of " : "put of ") + std::to_string(t.size) + " from offset " +
                      std::to_string(t.source_offset) + " to " + std::to_string(t.dest_offset));
    slot += t.slot_size();
  }
  script.run();
}

TEST(Copy, AnyLengthAlignmentAndGroupSizeWritesOnlyTheDestination) {
  // A stream has the first three.
  constexpr std::array kCalls{Call::kPut,    Call::kGet,    Call::kPutSignal,
                              Call::kPutNbi, Call::kGetNbi, Call::kPutSignalNbi};
  std::vector<Group> groups = all_groups();
  for (int lanes : {1, 7, wave_size() - 1}) groups.push_back({Scope::kWave, lanes});
  for (int threads : {1, 33, 256, 1024}) groups.push_back({Scope::kWorkGroup, threads});
  Choices choose;
  for (const Group group : groups) {
    const bool few_threads = group.scope != Scope::kHost && group.scope != Scope::kStream;
    const std::size_t limit = few_threads ? 4096 + 512 * group.threads : 1 << 19;
    std::vector<Transfer> transfers(group.threads > 256 ? 16 : 40);
    for (Transfer& transfer : transfers) {
      transfer = {kCalls.at(choose.below(group.scope == Scope::kStream ? 3 : kCalls.size())),
                  choose.below(4) == 0 ? limit - choose.below(999) : choose.length(limit),
                  choose.below(32), choose.below(32), choose.between(0, pes() - 1)};
    }
    check_transfers(group, transfers);
  }
}

TEST(Copy, EveryPairOfAlignmentsWorks) {
  for (const Group group : {kThread, full_wave()}) {
    std::vector<Transfer> transfers;
    for (std::size_t pair = 0; pair < 256; ++pair) {
      const Call call = pair % 3 == 0 ? Call::kGetNbi : Call::kPutNbi;
      transfers.push_back({call, 150 * group.threads + pair % 37, pair / 16, pair % 16, 1});
    }
    check_transfers(group, transfers);
  }
}

TEST(Copy, TransfersOfMegabytesArriveWhole) {
  for (const Group group : {kHost, kWorkGroup, kStream}) {
    check_transfers(group, {{Call::kPut, (3 << 20) + 5, 3, 9, 1}, {Call::kGet, 2 << 20, 0, 1, 1}});
  }
}

TEST(Copy, ZeroLengthsAcceptNullPointersAndStillSignal) {
  for (const Group group : all_groups()) {
    const Words signal(1);
    Script script(group);
    script.put(nullptr, nullptr, 0, next()).get(nullptr, nullptr, 0, next());
    script.put_signal(nullptr, nullptr, 0, signal.at(), 42, ROCSHMEM_SIGNAL_SET, next());
    script.await(signal.at(), 1).expect(signal.at(), word(42), "the signal").run();
  }
}

TEST(Copy, BlockingCallsAreDoneWithLocalMemoryOfAnyKindWhenTheyReturn) {
  for (const Group group : all_groups()) {
    Script script(group);
    const Array<> remote(2 * 9000);
    std::vector<Array<>> locals;
    for (Memory memory : {Memory::kHeap, Memory::kDevice, Memory::kPinned, Memory::kPageable}) {
      if (memory == Memory::kPageable && group.scope != Scope::kHost) continue;
      std::uint8_t* local = locals.emplace_back(9000, memory).at();
      const std::string kind = " with memory of kind " + std::to_string(locals.size());
      for (const std::size_t size : {8, 100, 9000}) {
        const std::size_t seed = size + locals.size();
        script.store(local, pattern(size, seed, me())).put(remote.at(), local, size, next());
        script.store(local, Bytes(size, kGuard)).barrier_all();
        script.expect(remote.at(), pattern(size, seed, previous()), "put" + kind);
        script.get(local, remote.at(), size, next());
        script.expect(local, pattern(size, seed, me()), "get" + kind).barrier_all();
      }
    }
    script.run();
  }
}

/// Sends from `__shared__` memory and the stack, and fetches the same bytes back into them.
struct FromSharedAndStack {
  static constexpr int kThreads = 48;
  static constexpr int kEach = 25;
  int* remote;

  __device__ static int value(int index) { return me() * 100'000 + index; }

  __device__ void operator()(Verifier verify) const {
    __shared__ int shared[kThreads * kEach];
    const int first = thread_in_group() * kEach;
    for (int i = first; i < first + kEach; ++i) shared[i] = value(i);
    rocshmem_int_put_wg(remote, shared, kThreads * kEach, next());
    for (int i = first; i < first + kEach; ++i) shared[i] = -1;

    int stack[kEach];
    int* own = remote + kThreads * kEach + first;
    for (int i = 0; i < kEach; ++i) stack[i] = value(-first - i);
    rocshmem_int_put(own, stack, kEach, next());
    for (int& element : stack) element = -1;
    rocshmem_barrier_all_wg();

    rocshmem_int_get_wg(shared, remote, kThreads * kEach, next());
    for (int i = thread_in_group(); i < kThreads * kEach; i += kThreads) {
      verify(shared[i] == value(i));
    }
    rocshmem_int_get_nbi(stack, own, kEach, next());
    rocshmem_quiet();
    for (int i = 0; i < kEach; ++i) verify(stack[i] == value(-first - i));
  }
};

TEST(Copy, AKernelMayUseItsStackAndSharedMemory) {
  const Array<int> remote(2 * FromSharedAndStack::kThreads * FromSharedAndStack::kEach);
  run_in_kernel(FromSharedAndStack{remote.at()}, 1, FromSharedAndStack::kThreads);
}

/// Each wave sends a slice of its own to a PE of its own, but every third leaves it to its lanes,
/// of which only the odd ones call.
struct EachWaveItsSlice {
  static constexpr int kPerLane = 6;
  short* dest;
  const short* source;

  __device__ void operator()(Verifier /*verify*/) const {
    const int threads = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    const int thread = thread_in_group();
    const int wave = thread / warpSize;
    if (wave % 3 != 2) {
      const int first = wave * warpSize;
      const int lanes = threads - first < warpSize ? threads - first : warpSize;
      rocshmem_short_put_wave(dest + first * kPerLane, source + first * kPerLane, lanes * kPerLane,
                              ahead(wave));
    } else if (thread % 2 == 1) {
      const int first = (thread - 1) * kPerLane;
      rocshmem_short_put(dest + first, source + first, 2 * kPerLane, ahead(wave));
    }
  }
};

TEST(Copy, WavesAndDivergentThreadsOfAWorkGroupOfAnyShapeActIndependently) {
  for (const dim3 shape : {dim3(1024), dim3(10, 7, 3)}) {
    const std::size_t count = std::size_t{shape.x} * shape.y * shape.z * EachWaveItsSlice::kPerLane;
    const int per_wave = wave_size() * EachWaveItsSlice::kPerLane;
    std::vector<short> sent(count);
    std::vector<short> expected(count);
    for (int i = 0; i < static_cast<int>(count); ++i) {
      sent[i] = static_cast<short>(i + me());
      expected[i] = static_cast<short>(i + ahead(-(i / per_wave)));
    }
    const Array<short> source(sent);
    const Array<short> dest(count);
    run_in_kernel(EachWaveItsSlice{dest.at(), source.at()}, 1, shape);
    rocshmem_barrier_all();
    EXPECT_EQ(difference(dest, expected), "");
  }
}

/// Every thread puts its share of the elements one by one, in a scattered order, and then gets some
/// of them back.
struct Scatter {
  static constexpr std::size_t kCount = 100'000;
  int* dest;

  __device__ static std::size_t place(std::size_t i) { return i * 7919 % kCount; }

  __device__ void operator()(Verifier verify) const {
    for (std::size_t i = thread_in_grid(); i < kCount; i += threads_in_grid()) {
      rocshmem_int_p(dest + place(i), static_cast<int>(place(i)) + me(), next());
    }
    rocshmem_quiet();
    const std::size_t first = place(thread_in_grid());
    verify(rocshmem_int_g(dest + first, next()) == static_cast<int>(first) + me());
  }
};

TEST(Copy, AFloodOfSmallPutsFromAGridLosesNone) {
  const Array<int> dest(Scatter::kCount);
  run_in_kernel(Scatter{dest.at()}, 8, 128);
  rocshmem_sync_all();
  std::vector<int> expected(Scatter::kCount);
  std::iota(expected.begin(), expected.end(), previous());
  EXPECT_EQ(difference(dest, expected), "");
}

/// Typed calls count in elements, and leave the neighbouring elements alone.
template <typename T>
struct TypedAccess {
  T* remote;

  __host__ __device__ void operator()(Verifier verify) const {
    const T sent[5] = {T(T(me()) + 1), T(-2), T(3), T(4), T(5)};
    rocshmem_put<T>(remote, sent, 5, next());
    rocshmem_fence();
    rocshmem_p<T>(remote + 2, T(-77), next());
    rocshmem_quiet();
    T fetched[6] = {};
    rocshmem_get<T>(fetched, remote + 1, 3, next());
    verify(fetched[0] == T(-2) && fetched[1] == T(-77) && fetched[2] == T(4) && fetched[3] == T(0));
    verify(rocshmem_g<T>(remote, next()) == sent[0]);
    verify(rocshmem_g<T>(remote + 5, next()) == T(0));
  }
};

/// Each side has fresh memory, so that one cannot pass on what the other wrote.
template <typename... Types>
void check_typed_access() {
  (run_on_host(TypedAccess<Types>{Array<Types>(6).at()}), ...);
  (run_in_kernel(TypedAccess<Types>{Array<Types>(6).at()}), ...);
}

TEST(Copy, TypedCallsMoveWholeElementsOfEverySize) {
  check_typed_access<signed char, unsigned short, float, long long>();
}

struct StoreThroughPtr {
  int* slot;
  int pe;
  bool direct;

  __device__ void operator()(Verifier verify) const {
    int* mapped = static_cast<int*>(rocshmem_ptr(slot, pe));
    verify((mapped != nullptr) == direct);
    if (mapped != nullptr) *mapped = me() + 1;
    rocshmem_quiet();
  }
};

TEST(Copy, PtrMapsExactlyThePesThatLoadsAndStoresReach) {
  const Array<int> slots(pes());
  EXPECT_EQ(rocshmem_ptr(slots.at(), me()), slots.at());
  std::vector<int> expected;
  for (int pe = 0; pe < pes(); ++pe) {
    EXPECT_EQ(rocshmem_ptr(slots.at(), pe) != nullptr, reached_directly(pe)) << "PE " << pe;
    run_in_kernel(StoreThroughPtr{slots.at(me()), pe, reached_directly(pe)});
    expected.push_back(reached_directly(pe) ? pe + 1 : 0);
  }
  rocshmem_barrier_all();
  EXPECT_EQ(slots.read(), expected);
}

}  // namespace
}  // namespace anyshmem::test
