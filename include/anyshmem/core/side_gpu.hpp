// The runtime as a GPU's kernels reach it. Threads whose waits have become slow take turns to look
// across the bus: for work in the mailbox, and for the order to stop.
#pragma once

#include <anyshmem/core/mailbox.hpp>
#include <anyshmem/core/module.hpp>

namespace anyshmem::detail {

ANYSHMEM_INLINE const State& state() { return anyshmem_state; }

/// Tries of a wait before it counts as slow: some 5 us.
inline constexpr unsigned kEagerTries = 16;

/// A look across the bus hides the awaited value for over a microsecond. Where no proxy depends on
/// it, it is put off until that is a small part of the wait.
inline constexpr std::uint64_t kUnattendedNs = 100'000;

/// Longer batches are left to the library's kernel, unless it has had this long to start.
inline constexpr unsigned kShortBatch = 4;
inline constexpr std::uint64_t kKernelStartNs = 50'000;

/// Returns false if another thread is looking. Nobody waits for the lock, and it is given up before
/// returning, so lanes that run in step cannot block each other.
ANYSHMEM_INLINE bool look_out(const Job& job) {
  Vigil& vigil = *job.vigil;
  if (device::load_relaxed(&vigil.lock) != 0 ||
      device::atomic(AtomicOp::kSwap, &vigil.lock, 1U) != 0) {
    return false;
  }
  Mailbox& mailbox = *job.mailbox;
  const std::uint32_t order = device::load_relaxed(&job.watch->order);
  const std::uint32_t stalls_read = device::load_relaxed(&job.watch->stalls_read);
  const std::uint32_t stalls = device::load_relaxed(&vigil.stalls);
  const std::uint32_t claimed = device::load_relaxed(&vigil.batches_claimed);
  // Pairs with the host's release of a batch. Last, so that the loads above travel with it.
  const std::uint64_t posted = device::load_acquire(&mailbox.posted);

  device::store_relaxed(&mailbox.heartbeat, device::cycles());
  if (order != Watch::kRun) device::store_relaxed(&vigil.order, order);
  if (stalls != 0) {
    device::store_relaxed(&vigil.stalls_read, stalls_read);
    device::store_relaxed(&job.watch->stalls, stalls);
  }
  if (std::uint32_t(posted) == claimed + 1) {
    const std::uint64_t until =
        device::now_ns() + (posted >> 32 > kShortBatch ? kKernelStartNs : 0);
    while (posted >> 32 > kShortBatch && device::now_ns() < until &&
           device::load_relaxed(&vigil.batches_claimed) == claimed) {
    }
    if (claim(vigil, std::uint32_t(posted))) serve(Thread{}, mailbox, posted);
  }
  device::store_relaxed(&vigil.lock, 0U);
  return true;
}

/// Returns whether waits should end. A kernel that then goes on waiting is ended.
ANYSHMEM_INLINE bool obey(const Job& job) {
  const std::uint32_t order = device::load_relaxed(&job.vigil->order);
  if (order == Watch::kExit) device::exit_thread();
  return order != Watch::kRun;
}

ANYSHMEM_OUTLINE Patience idle(const Job* job, Patience patience) {
  const std::uint64_t waited = patience.judge(*job);
  const bool stop = obey(*job);
  if (stop) patience.verdict = Patience::kGiveUp;
  if (stop || !job->all_direct || waited > kUnattendedNs) {
    // The others leave the memory system to those who work, for a small share of their wait.
    if (!look_out(*job)) device::nap(unsigned(smaller<std::uint64_t>(waited / 64, 20'000)));
  }
  return patience;
}

ANYSHMEM_OUTLINE void attend_now(const Job* job) {
  look_out(*job);
  obey(*job);
}

/// One call in about 64 pays for a look.
ANYSHMEM_INLINE void attend(const Job* job) {
  if ((device::cycles() * 0x9e3779b1U) >> 26 == 0 && job != nullptr) attend_now(job);
}

ANYSHMEM_INLINE void post(Report& report, std::uint32_t ticket, const char* call,
                          const Problem& problem) {
  describe(report, call, problem);
  report.group = device::group_rank();
  report.groups = device::group_count();
  report.threads = device::group_size();
  device::fence(false);  // Pairs with the monitor's acquire of the ticket.
  device::store_relaxed(&report.ticket, std::uint64_t{ticket} + 1);
}

ANYSHMEM_OUTLINE void report_stall(const Job* job, const char* call, Problem problem) {
  const std::uint32_t ticket = device::atomic(AtomicOp::kAdd, &job->vigil->stalls, 1U);
  if (ticket - device::load_relaxed(&job->vigil->stalls_read) < Watch::kStalls) {
    post(job->watch->stall[ticket % Watch::kStalls], ticket, call, problem);
  }
}

ANYSHMEM_OUTLINE void report_fault(const Job* job, const char* call, Problem problem) {
  if (job == nullptr) {
    printf("anyshmem: PE ?: %s: called before rocshmem_init or anyshmem::module_init\n", call);
    device::trap();
  }
  if (device::atomic(AtomicOp::kSwap, &job->vigil->faults, 1U) != 0) return;
  post(job->watch->fault, 0, call, problem);
  device::atomic(AtomicOp::kCompareSwap, &job->vigil->order, std::uint32_t{Watch::kStopWaiting},
                 std::uint32_t{Watch::kRun});
}

/// The proxy polls a GPU's ring.
ANYSHMEM_INLINE void wake_proxy() {}

}  // namespace anyshmem::detail
