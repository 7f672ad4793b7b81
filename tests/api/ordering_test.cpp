// What fence, quiet, signals, sync and barrier promise about the order in which data is seen.
#include <algorithm>
#include <array>
#include <functional>

#include "support/kernel.hpp"
#include "support/script.hpp"

namespace anyshmem::test {
namespace {

constexpr std::array<std::size_t, 4> kMessageSizes{8, 200, 24, 6000};
constexpr std::size_t kLongestMessage = 6000;

/// Every PE sends the next one a message in each round, always through the same memory, so a flag
/// that overtakes its data, or a load served from a stale cache, shows the last round's message.
struct Relay {
  Array<> outbox{kLongestMessage};
  Array<> inbox{kLongestMessage};
  Words flag{1};
  Words receipts{1};

  /// `send` must put that many bytes of the outbox and then raise the flag to the round.
  void run(Group group, Call await,
           const std::function<void(Script&, std::size_t, std::uint64_t)>& send) const {
    Script script(group);
    for (std::uint64_t round = 1; round <= 12; ++round) {
      const std::size_t size = kMessageSizes.at(round % kMessageSizes.size());
      script.store(outbox.at(), pattern(size, round, me()));
      send(script, size, round);
      script.await(flag.at(), round, await);
      script.expect(inbox.at(), pattern(size, round, previous()), "round " + std::to_string(round));
      if (group.scope != Scope::kStream) script.quiet();
      script.notify(receipts.at(), previous()).await(receipts.at(), round);
    }
    script.run();
  }
};

void check_flag_after(Call put, Call order, Call raise, Call await) {
  for (const Group group : host_and_device_groups()) {
    const Relay relay;
    relay.run(group, await, [&](Script& script, std::size_t size, std::uint64_t round) {
      script.transfer(put, relay.inbox.at(), relay.outbox.at(), size, next()).order(order, next());
      script.update(raise, relay.flag.at(), raise == Call::kAtomicAdd ? 1 : round, next());
    });
  }
}

TEST(Ordering, FenceOrdersAPutBeforeAPut) {
  check_flag_after(Call::kPut, Call::kFence, Call::kP, Call::kWaitUntil);
}
TEST(Ordering, FenceOrdersANonBlockingPutBeforeAnAtomic) {
  check_flag_after(Call::kPutNbi, Call::kFence, Call::kAtomicAdd, Call::kPollTest);
}
TEST(Ordering, FenceOfOnePeOrdersPutsToIt) {
  check_flag_after(Call::kPut, Call::kFencePe, Call::kAtomicSet, Call::kWaitUntil);
}
TEST(Ordering, QuietOfOnePeCompletesPutsToIt) {
  check_flag_after(Call::kPutNbi, Call::kQuietPe, Call::kP, Call::kWaitUntil);
}

TEST(Ordering, DataIsVisibleOnceItsSignalIs) {
  for (const Group group : all_groups()) {
    for (const bool blocking : {true, false}) {
      if (!blocking && group.scope == Scope::kStream) continue;
      const Relay relay;
      relay.run(group, blocking ? Call::kWaitUntil : Call::kPollSignal,
                [&](Script& script, std::size_t size, std::uint64_t round) {
                  script.put_signal(relay.inbox.at(), relay.outbox.at(), size, relay.flag.at(),
                                    blocking ? round : 1,
                                    blocking ? ROCSHMEM_SIGNAL_SET : ROCSHMEM_SIGNAL_ADD, next(),
                                    blocking ? Call::kPutSignal : Call::kPutSignalNbi);
                  if (!blocking) script.quiet();
                });
    }
  }
}

TEST(Ordering, FenceOrdersPutsAtomicsAndSignalsOnOneAddress) {
  for (const Group group : host_and_device_groups()) {
    constexpr std::size_t kWords = 700;
    const Words source(std::vector<std::uint64_t>(kWords, 1000));
    const Words dest(kWords);
    Script script(group);
    script.update(Call::kAtomicSet, dest.at(0), 5, next()).update(Call::kP, dest.at(1), 6, next());
    script.fence().put_nbi(dest.at(), source.at(), kWords * 8, next()).fence();
    script.update(Call::kP, dest.at(kWords - 1), 7, next());
    script.update(Call::kAtomicAdd, dest.at(kWords - 2), 8, next());
    script.notify(dest.at(kWords - 3), next()).fence();
    script.update(Call::kAtomicAdd, dest.at(kWords - 1), 10, next()).barrier_all();
    std::vector<std::uint64_t> expected(kWords - 3, 1000);
    expected.insert(expected.end(), {1001, 1008, 17});
    script.expect(dest.at(), bytes_of(expected), "the last write to each word").run();
  }
}

/// `publish` leaves a message at the PE `holder` steps ahead; the PE two steps ahead hears of it
/// and fetches it from there. With mixed paths, data and flag then take different ones.
void check_third_party(int holder,
                       const std::function<void(Script&, void*, const Bytes&)>& publish) {
  for (const Group group : host_and_device_groups()) {
    const Relay relay;
    Script script(group);
    for (std::uint64_t round = 1; round <= 8; ++round) {
      const std::size_t size = kMessageSizes.at(round % kMessageSizes.size());
      publish(script, relay.inbox.at(), pattern(size, round, me()));
      script.update(Call::kAtomicSet, relay.flag.at(), round, ahead(2));
      script.await(relay.flag.at(), round);
      script.get(relay.outbox.at(), relay.inbox.at(), size, ahead(holder - 2));
      script.expect(relay.outbox.at(), pattern(size, round, ahead(-2)), "the message").sync_all();
    }
    script.run();
  }
}

TEST(Ordering, QuietMakesAPutVisibleToAThirdPe) {
  const Array<> source(kLongestMessage);
  check_third_party(1, [&](Script& script, void* inbox, const Bytes& message) {
    script.store(source.at(), message).put_nbi(inbox, source.at(), message.size(), next()).quiet();
  });
}

TEST(Ordering, FenceAndQuietOrderPlainStores) {
  for (const Call order : {Call::kFence, Call::kQuiet}) {
    check_third_party(0, [&](Script& script, void* inbox, const Bytes& message) {
      script.store(inbox, message).order(order, 0);
    });
  }
}

TEST(Ordering, QuietCompletesGets) {
  for (const Group group : host_and_device_groups()) {
    const Array<> remote(pattern(kLongestMessage, me()));
    const Array<> local(kLongestMessage, Memory::kDevice);
    Script script(group);
    for (const std::size_t size : kMessageSizes) {
      script.store(local.at(), Bytes(size));
      script.transfer(Call::kGetNbi, local.at(), remote.at(), size, next()).quiet();
      script.expect(local.at(), pattern(size, next()), "what was fetched");
    }
    script.run();
  }
}

TEST(Ordering, SyncMakesEarlierStoresVisible) {
  for (const Group group : host_and_device_groups()) {
    const Relay relay;
    Script script(group);
    for (int round = 0; round < 8; ++round) {
      if (round % pes() == me()) script.dawdle();
      script.store(relay.outbox.at(), pattern(500, round, me())).sync_all();
      script.get(relay.inbox.at(), relay.outbox.at(), 500, next());
      script.expect(relay.inbox.at(), pattern(500, round, next()), "the next PE's stores");
      script.sync(ROCSHMEM_TEAM_WORLD);
    }
    script.run();
  }
}

using Steps = std::function<void(Script&)>;

/// `complete` must finish, on every PE, the put that is made between `begin` and `end`.
void check_completes(const std::vector<Group>& groups, const Steps& begin, const Steps& complete,
                     const Steps& end) {
  for (const Group group : groups) {
    const Relay relay;
    Script script(group);
    for (int round = 0; round < 6; ++round) {
      const std::size_t size = kMessageSizes.at(round % kMessageSizes.size());
      if (round % pes() == me()) script.dawdle();
      begin(script);
      script.store(relay.outbox.at(), pattern(size, round, me()));
      script.transfer(group.scope == Scope::kStream ? Call::kPut : Call::kPutNbi, relay.inbox.at(),
                      relay.outbox.at(), size, ahead(round));
      complete(script);
      script.expect(relay.inbox.at(), pattern(size, round, ahead(-round)), "the put");
      end(script);
      script.barrier_all();
    }
    script.run();
  }
}

void nothing(Script& /*script*/) {}
void open_context(Script& script) { script.create_context(ROCSHMEM_TEAM_WORLD); }

TEST(Ordering, BarrierAllCompletesTheDefaultContext) {
  check_completes(all_groups(), nothing, &Script::barrier_all, nothing);
}

TEST(Ordering, ContextBarrierCompletesItsContext) {
  check_completes(
      host_and_device_groups(), open_context,
      [](Script& script) { script.barrier(ROCSHMEM_TEAM_WORLD); }, &Script::destroy_context);
}

TEST(Ordering, DestroyingAContextCompletesIt) {
  check_completes(
      host_and_device_groups(), open_context,
      [](Script& script) { script.destroy_context().sync_all(); }, nothing);
}

TEST(Ordering, HostQuietCompletesWhatAFinishedKernelLeft) {
  for (const Group group : device_groups()) {
    const Array<> source(pattern(50'000, me()));
    const Array<> dest(source.size());
    Script(group).put_nbi(dest.at(), source.at(), dest.size(), next()).run();
    rocshmem_quiet();
    rocshmem_sync_all();
    EXPECT_EQ(difference(dest, pattern(dest.size(), previous())), "");
  }
}

/// Every work-group passes messages round the ring on a channel of its own. All threads write the
/// message, and one orders it and raises the flag, with only `__syncthreads` in between.
struct MessagePassing {
  static constexpr int kThreads = 64;
  long* messages;
  std::uint64_t* flags;
  std::uint64_t rounds;

  __device__ void operator()(Verifier verify) const {
    long* message = messages + blockIdx.x * kThreads;
    std::uint64_t* flag = flags + blockIdx.x * 2;
    std::uint64_t* receipt = flag + 1;
    const int thread = thread_in_group();
    for (std::uint64_t round = 1; round <= rounds; ++round) {
      const auto stamp = static_cast<long>(round) * 1000;
      rocshmem_long_p(message + thread, stamp + thread, next());
      __syncthreads();
      if (thread == 0) {
        round % 2 == 0 ? rocshmem_fence() : rocshmem_quiet();
        rocshmem_uint64_atomic_set(flag, round, next());
      }
      if (thread == kThreads - 1) rocshmem_uint64_wait_until(flag, ROCSHMEM_CMP_GE, round);
      __syncthreads();
      const int other = (thread + 37) % kThreads;
      verify(message[other] == stamp + other);
      __syncthreads();
      if (thread == 0) {
        rocshmem_putmem_signal(nullptr, nullptr, 0, receipt, 1, ROCSHMEM_SIGNAL_ADD, previous());
        verify(rocshmem_signal_wait_until(receipt, ROCSHMEM_CMP_GE, round) == round);
      }
      __syncthreads();
    }
  }
};

TEST(Ordering, ManyWorkGroupsPassMessagesAtOnce) {
  const int resident = resident_groups<MessagePassing>(MessagePassing::kThreads);
  const bool is_gpu = resident >= 64;
  const int groups = std::min(resident, is_gpu ? 32 : 2);
  const bool all_direct = rocshmem_team_n_pes(ROCSHMEM_TEAM_SHARED) == pes();
  const Array<long> messages(groups * MessagePassing::kThreads);
  const Words flags(2 * groups);
  run_in_kernel(MessagePassing{messages.at(), flags.at(), is_gpu && all_direct ? 20'000U : 100U},
                groups, MessagePassing::kThreads);
}

}  // namespace
}  // namespace anyshmem::test
