// How a GPU's kernels reach the library. Threads whose waits have become slow poll the host's
// memory, one at a time: for work in the mailbox, for a roll call, and for the order to stop.
#pragma once

#include <anyshmem/abi/trace.hpp>
#include <anyshmem/detail/base/mailbox.hpp>
#include <anyshmem/detail/base/module.hpp>
#include <anyshmem/detail/base/report.hpp>

namespace anyshmem::detail {

ANYSHMEM_INLINE const State& state() { return anyshmem_state; }

// Only bench/diagnostics defines this, to measure what watching for stalls costs.
#if defined(ANYSHMEM_DETAIL_UNWATCHED)
inline constexpr bool kWatched = false;
#else
inline constexpr bool kWatched = true;
#endif

/// Tries of a wait before it counts as slow: some 5 us.
inline constexpr unsigned kEagerTries = 16;

/// A thread that polls the host misses its own value for over a microsecond. Unless a proxy depends
/// on the polls, they start only when that is a small part of the wait.
inline constexpr std::uint64_t kPollHostAfterNs = 100'000;

/// How long a long batch is left to the library's kernel: some 50 us.
inline constexpr unsigned kKernelStartTries = 200;

/// Returns false if another thread is polling. No thread waits for the lock, and it is released
/// before the return, so lanes that run in step cannot block each other.
ANYSHMEM_OUTLINE bool poll_host(const Job* job) {
  DeviceWaitState& wait_state = *job->wait_state;
  if (device::load_relaxed(&wait_state.lock) != 0 ||
      device::atomic(AtomicOp::kSwap, &wait_state.lock, 1U) != 0) {
    return false;
  }
  HostStatus& host_status = *job->host_status;
  Mailbox& mailbox = *job->mailbox;
  // All three in one load: the bus would serve two loads of one line in turn.
  const std::uint64_t orders =
      device::load_relaxed(reinterpret_cast<std::uint64_t*>(&host_status.stop));
  const std::uint32_t stalls = device::load_relaxed(&wait_state.stalls);
  const std::uint32_t claimed = device::load_relaxed(&wait_state.batches_claimed);
  // Pairs with the host's release of a batch. Last, so that the loads above travel with it.
  const std::uint64_t posted = device::load_acquire(&mailbox.posted);

  device::store_relaxed(&mailbox.heartbeat, device::cycles());
  if (std::uint16_t(orders) != 0 && device::load_relaxed(&wait_state.stopped_at) == 0) {
    device::store_relaxed(&wait_state.stopped_at, device::now_ns());
  }
  if (stalls != 0) {
    device::store_relaxed(&wait_state.stalls_read, std::uint32_t(orders >> 32));
    device::store_relaxed(&host_status.stalls, stalls);
  }
  device::store_relaxed(&wait_state.roll, std::uint32_t(orders) >> 16);
  if (std::uint32_t(posted) == claimed + 1 && (posted & Mailbox::kReserved) == 0) {
    ANYSHMEM_NO_UNROLL
    for (unsigned tries = batch_length(posted) > Mailbox::kShortBatch ? kKernelStartTries : 0;
         tries > 0 && device::load_relaxed(&wait_state.batches_claimed) == claimed; --tries) {
    }
    if (claim(wait_state, std::uint32_t(posted))) serve(Thread{}, mailbox, posted, job->one_gpu);
  }
  device::store_relaxed(&wait_state.lock, 0U);
  return true;
}

/// Returns whether waits should end. A kernel that then goes on waiting is ended.
ANYSHMEM_INLINE bool check_abort(const Job& job) {
  const std::uint64_t stopped_at = device::load_relaxed(&job.wait_state->stopped_at);
  if (stopped_at != 0 && device::now_ns() > stopped_at + kLeaveWithinNs) device::exit_thread();
  return stopped_at != 0;
}

/// Reports a stall or a fault to the host. When many threads report, only the first fault and the
/// first few stalls are kept.
ANYSHMEM_OUTLINE void post(const SlowWait* wait, ReportKind kind) {
  const Job* job = wait->job;
  const bool is_fault = kind == ReportKind::kFault;
  DeviceWaitState& wait_state = *job->wait_state;
  const std::uint32_t ticket =
      device::atomic(AtomicOp::kAdd, is_fault ? &wait_state.faults : &wait_state.stalls, 1U);
  if (is_fault ? ticket != 0
               : ticket - device::load_relaxed(&wait_state.stalls_read) >= HostStatus::kStalls) {
    return;
  }
  Report& report =
      is_fault ? job->host_status->fault : job->host_status->stall[ticket % HostStatus::kStalls];
  report.group = device::group_rank();
  report.groups = device::group_count();
  report.threads = device::group_size();
  report.kind = kind;
  report.waited_ns = device::now_ns() - wait->since;
  describe(report, wait->call, wait->problem);
  device::fence(false);  // Pairs with the monitor's acquire of the ticket.
  device::store_relaxed(&report.ticket, std::uint64_t{ticket} + 1);
}

ANYSHMEM_OUTLINE bool idle(SlowWait* wait) {
  device::save_own_registers(&idle);
  if (wait->job == nullptr) return true;  // A module without State can wait, but not tell anyone.
  const std::uint64_t waited = waited_ns(*wait);
  if (waited > kPollHostAfterNs) {
    // A thread that has timed out goes on waiting until the host stops it. Otherwise it could end
    // another PE's wait before that has been reported.
    const ReportKind kind =
        due_report(*wait, waited, device::load_relaxed(&wait->job->wait_state->roll));
    if (kind != ReportKind::kNone) {
      post(wait, kind);
      return true;
    }
  }
  const bool stop = check_abort(*wait->job);
  if (stop || wait->job->has_proxy || waited > kPollHostAfterNs) {
    // Threads that do not poll the host sleep for a small share of their wait, which leaves the
    // memory's bandwidth to those that work.
    const auto nap_ns = unsigned(smaller<std::uint64_t>(waited / 64, 20'000));
    if (!poll_host(wait->job)) device::nap(nap_ns);
  }
  return !stop;
}

/// About one poll in this many is sampled.
inline constexpr unsigned kPollsPerSample = 64;

/// A loop of which no sample has come for this long has ended.
inline constexpr std::uint64_t kLoopLapsesNs = 100'000'000;

/// A thread takes a free record, and keeps it while it polls one word in vain. Threads that race
/// for one can at worst spoil it, and it then lapses.
ANYSHMEM_INLINE void follow_loop(const SlowWait& poll, bool in_vain) {
  const std::uint64_t thread = device::group_rank() * device::group_size() + device::thread_rank();
  SampledLoop& loop =
      poll.job->wait_state->loops[(thread * 0x9e3779b97f4a7c15 >> 32) % DeviceWaitState::kLoops];
  const std::uint64_t now = device::now_ns();
  if (now > device::load_relaxed(&loop.last_ns) + kLoopLapsesNs) {
    if (!in_vain) return;
    device::store_relaxed(&loop.thread, thread);
    device::store_relaxed(&loop.last_ns, now);
    loop.samples = 0;
    loop.wait = poll;
    loop.wait.since = now;
    return;
  }
  if (device::load_relaxed(&loop.thread) != thread) return;
  const ErrorRecord& first = loop.wait.problem;
  if (in_vain && (first.a != poll.problem.a || first.d != poll.problem.d)) return;
  const std::uint64_t waited = now - loop.wait.since;
  const bool waits = in_vain && first.c == poll.problem.c &&
                     waited < ++loop.samples * kPollsPerSample * kWorkPerPollNs + kLoopLapsesNs;
  device::store_relaxed(&loop.last_ns, waits ? now : 0);
  if (!waits) return;
  loop.wait.call = poll.call;  // A Site lasts only as long as its call.
  const ReportKind kind =
      due_report(loop.wait, waited, device::load_relaxed(&poll.job->wait_state->roll));
  if (kind != ReportKind::kNone) post(&loop.wait, kind);
}

ANYSHMEM_OUTLINE void progress_now(const SlowWait* poll, bool in_vain) {
  device::save_own_registers(&progress_now);
  follow_loop(*poll, in_vain);
  if (!in_vain) return;
  poll_host(poll->job);
  check_abort(*poll->job);
}

template <class Describe>
ANYSHMEM_INLINE void progress(const Job* job, const char* call, bool in_vain, Describe problem) {
  if (device::cycles() * 0x9e3779b1U > ~0U / kPollsPerSample || job == nullptr) return;
  const SlowWait poll{job, call, problem(), 0, 0};
  progress_now(&poll, in_vain);
}

/// report_fault() without its printf. A module that could print costs every context some 30 MiB.
ANYSHMEM_OUTLINE void report_in_job(const Job& job, const char* call, ErrorRecord problem) {
  const SlowWait fault{&job, call, problem, 0, 0};
  post(&fault, ReportKind::kFault);
}

ANYSHMEM_OUTLINE void report_fault(const Job* job, const char* call, ErrorRecord problem) {
  if (job == nullptr) {
    printf(
        "anyshmem: PE ?: %s: called before init has bound the GPU, or before "
        "anyshmem::module_init\n",
        plain_name(call));
    device::trap();
  }
  const SlowWait fault{job, call, problem, 0, 0};
  post(&fault, ReportKind::kFault);
}

/// The proxy polls a GPU's ring.
ANYSHMEM_INLINE void wake_proxy() {}

}  // namespace anyshmem::detail
