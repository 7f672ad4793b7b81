// Communication goes on whatever the target's host and device are doing.
#include <functional>

#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

/// What a waiting kernel needs before it can end: one of each kind of operation.
struct Errands {
  static constexpr std::size_t kSize = 20'000;
  Array<> outbox{pattern(kSize, me())};
  Array<> inbox{kSize};
  Array<> fetched{kSize};
  Words counter{1};
  Words signal{1};

  [[nodiscard]] Script towards(int pe, Group group) const {
    Script script(group);
    script.dawdle().dawdle().get(fetched.at(), outbox.at(), kSize, pe);
    script.expect(fetched.at(), pattern(kSize, pe), "the get");
    script.update(Call::kAtomicAdd, counter.at(), 5, pe).quiet();
    script.put_signal(inbox.at(), outbox.at(), kSize, signal.at(), 1, ROCSHMEM_SIGNAL_SET, pe);
    script.quiet().prepare();
    return script;
  }

  void check_done_by(int pe) const {
    EXPECT_EQ(difference(inbox, pattern(kSize, pe)), "");
    EXPECT_EQ(counter.read()[0], 5U);
  }
};

struct AwaitErrands {
  std::uint64_t* signal;
  const std::uint64_t* counter;

  __device__ void operator()(Verifier verify) const {
    if (threadIdx.x == 0) rocshmem_uint64_wait_until(signal, ROCSHMEM_CMP_EQ, 1);
    __syncthreads();
    verify(*counter == 5);
  }
};

TEST(Progress, AHostsCallsReachKernelsThatWaitForThem) {
  for (const int distance : {0, 1}) {
    const Errands errands;
    const Kernel waiting(AwaitErrands{errands.signal.at(), errands.counter.at()}, 1, 64);
    errands.towards(ahead(distance), kHost).run();
    waiting.finish();
    errands.check_done_by(ahead(-distance));
  }
}

/// PE 0 runs errands to the last PE, whose main thread is in `sit` while its kernel waits.
void check_progress_during(const std::function<void(const Kernel&)>& sit,
                           bool fill_device = false) {
  if (pes() == 1) GTEST_SKIP() << "needs two PEs";
  constexpr int kThreads = 256;
  const int target = pes() - 1;
  for (const Group origin : {kHost, kWorkGroup}) {
    const Errands errands;
    if (me() == target) {
      const Kernel waiting(AwaitErrands{errands.signal.at(), errands.counter.at()},
                           fill_device ? resident_groups<AwaitErrands>(kThreads) : 1, kThreads);
      rocshmem_barrier_all();
      sit(waiting);
      waiting.finish();
      errands.check_done_by(0);
    } else {
      Script script = errands.towards(target, origin);
      rocshmem_barrier_all();
      if (me() == 0) script.run();
    }
  }
}

TEST(Progress, WhileTheTargetSynchronizes) {
  check_progress_during([](const Kernel& /*waiting*/) { check(hipDeviceSynchronize()); });
}

TEST(Progress, WhileTheTargetFreesMemory) {
  std::vector<Array<>> blocks{Array<>(4 << 20, Memory::kDevice), Array<>(4 << 20, Memory::kDevice)};
  check_progress_during([&](const Kernel& /*waiting*/) { blocks.pop_back(); });
}

TEST(Progress, WhileTheTargetCopiesBehindItsKernel) {
  const Array<> source(1 << 20, Memory::kDevice);
  Bytes pageable(source.size());
  check_progress_during([&](const Kernel& waiting) {
    hipEvent_t ended = nullptr;
    check(hipEventCreate(&ended));
    const auto owner = owning(ended, hipEventDestroy);
    check(hipEventRecord(ended, waiting.stream()));
    check(hipStreamWaitEvent(nullptr, ended, 0));
    check(hipMemcpy(pageable.data(), source.at(), source.size(), hipMemcpyDeviceToHost));
  });
}

TEST(Progress, WhileWaitingKernelsFillTheTargetsDevice) {
  check_progress_during([](const Kernel& /*waiting*/) { check(hipDeviceSynchronize()); }, true);
}

TEST(Progress, AHostsCallsReachItsOwnFullDevice) {
  const Errands errands;
  const Kernel waiting(AwaitErrands{errands.signal.at(), errands.counter.at()},
                       resident_groups<AwaitErrands>(256), 256);
  rocshmem_uint64_atomic_add(errands.counter.at(), 2, me());
  rocshmem_fence();
  EXPECT_EQ(rocshmem_uint64_atomic_fetch_add(errands.counter.at(), 3, me()), 2U);
  const Bytes message = pattern(Errands::kSize, me());
  rocshmem_putmem_signal(errands.inbox.at(), message.data(), message.size(), errands.signal.at(), 1,
                         ROCSHMEM_SIGNAL_SET, me());
  rocshmem_quiet();
  waiting.finish();
  errands.check_done_by(me());
}

TEST(Progress, ManyHostThreadsCallAtOnce) {
  constexpr int kThreads = 4;
  constexpr std::size_t kSlot = 3000;
  const Array<> outboxes(kThreads * kSlot);
  const Array<> inboxes(kThreads * kSlot);
  const Words signals(2 * kThreads);
  const Words total(1);
  std::vector<Script> scripts;
  for (int thread = 0; thread < kThreads; ++thread) {
    Script& script = scripts.emplace_back(kHost);
    std::uint8_t* outbox = outboxes.at(thread * kSlot);
    std::uint8_t* inbox = inboxes.at(thread * kSlot);
    std::uint64_t* signal = signals.at(2 * thread);
    if (thread % 2 == 1) script.create_context(ROCSHMEM_TEAM_WORLD);
    for (int round = 1; round <= 10; ++round) {
      const std::size_t size = kSlot >> round % 8;
      script.store(outbox, pattern(size, 10 * thread + round, me()));
      script.put_signal(inbox, outbox, size, signal, round, ROCSHMEM_SIGNAL_SET, ahead(thread));
      script.update(Call::kAtomicAdd, total.at(), 1, 0).await(signal, round);
      script.expect(inbox, pattern(size, 10 * thread + round, ahead(-thread)), "the message");
      script.notify(signal + 1, ahead(-thread)).await(signal + 1, round);
    }
    if (thread % 2 == 1) script.destroy_context();
  }
  run_together(scripts);
  rocshmem_barrier_all();
  EXPECT_EQ(total.read()[0], me() == 0 ? 10U * kThreads * pes() : 0U);
}

}  // namespace
}  // namespace anyshmem::test
