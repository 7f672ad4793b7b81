// The waits that a program makes of its own loops around test, signal_fetch and atomics, on the
// host and on the cpu device.
#include <sched.h>

#include <algorithm>
#include <ctime>

#include "api/entry.hpp"
#include "api/slow_path.hpp"

namespace anyshmem::detail {
namespace {

/// A loop that has left its word alone for this long has ended.
constexpr std::uint64_t kLeftAloneNs = 2'000'000'000;
/// A tight loop reads the clock about this often.
constexpr std::uint64_t kSampleEveryNs = 100'000;
constexpr unsigned kMostPollsPerSample = 64;
/// A poll through the proxy may itself keep the core busy for this long.
constexpr std::uint64_t kProxiedPollNs = 2'000'000;

std::uint64_t thread_cpu_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);  // Cannot fail for this clock.
  return std::uint64_t(time.tv_sec) * 1'000'000'000 + std::uint64_t(time.tv_nsec);
}

/// Loops that wait often hold a fence or a quiet, so those are left out.
std::uint64_t calls_by_thread() {
  const trace::Counts& counts = trace::own_counters().counts;
  std::uint64_t calls = 0;
  for (unsigned at = 0; at < counter_of(Activity::kProxy); at += 2) {
    if (at == counter_of(Activity::kFence) || at == counter_of(Activity::kQuiet)) continue;
    calls += counts.host[at] + counts.device[at];
  }
  return calls;
}

/// The polls of a host thread or a work-group since it last got anywhere. They are a wait while it
/// keeps coming back to the first one's word and finds it unchanged, makes no other calls, and does
/// little work in between.
class Loop {
 public:
  void poll(const Job* job, const char* call, const ErrorRecord& problem) {
    ++polls_;
    const bool is_first_word = problem.a == wait_.problem.a && problem.d == wait_.problem.d;
    if (is_first_word && problem.c != wait_.problem.c) {
      wait_.problem = problem;
      wait_.since = 0;
    }
    has_come_back_ = has_come_back_ || is_first_word;
    if (polls_ < next_sample_) return;

    const std::uint64_t now = device::now_ns();
    stride_ = now - sampled_at_ < kSampleEveryNs ? std::min(2 * stride_, kMostPollsPerSample) : 1;
    next_sample_ = polls_ + stride_;
    sampled_at_ = now;
    if (wait_.since == 0 || now - came_back_at_ > kLeftAloneNs || has_made_other_calls()) {
      wait_ = {job, call, problem, now, 0};
      came_back_at_ = now;
      other_calls_ = calls_by_thread() - polls_;
      weighed_at_ = 0;
    } else if (std::exchange(has_come_back_, false)) {
      came_back_at_ = now;
      wait_.job = job;
      if (now - wait_.since <= kLongWaitNs) return;
      is_working(now) ? void(wait_.since = 0) : void(report_if_due(wait_, now - wait_.since));
    }
  }

 private:
  /// The other threads of a work-group may each be in the middle of a poll.
  [[nodiscard]] bool has_made_other_calls() const {
    const auto more = std::int64_t(calls_by_thread() - polls_ - other_calls_);
    return std::abs(more) >= std::int64_t{cpu::group_size()};
  }

  bool is_working(std::uint64_t now) {
    if (now - weighed_at_ < kLongWaitNs) return false;
    if (std::exchange(weighed_at_, now) == 0) {
      cpu_before_ns_ = thread_cpu_ns();
      polls_before_ = polls_;
      return false;
    }
    const bool is_proxied = wait_.job->has_proxy && wait_.problem.d >> 32 != 0;
    return thread_cpu_ns() - cpu_before_ns_ >
           kLongWaitNs + (polls_ - polls_before_) * (is_proxied ? kProxiedPollNs : kWorkPerPollNs);
  }

  SlowWait wait_{};
  std::uint64_t polls_ = 0;
  std::uint64_t other_calls_ = 0;
  std::uint64_t next_sample_ = 0;
  std::uint64_t sampled_at_ = 0;
  unsigned stride_ = 1;
  bool has_come_back_ = false;
  std::uint64_t came_back_at_ = 0;
  std::uint64_t weighed_at_ = 0;
  std::uint64_t cpu_before_ns_ = 0;
  std::uint64_t polls_before_ = 0;
};

}  // namespace

void progress_now(const Job* job, const char* call, const ErrorRecord& problem) {
  static constinit thread_local Loop loop;
  loop.poll(job, call, problem);
  if (cpu::in_kernel()) {
    check_abort_in_kernel();
    return;
  }
  // A host thread that loops on tests must not keep the core from the PE that it waits for.
  thread_local unsigned calls = 0;
  if (++calls % 64 == 0 && runtime().topology().crowded) ::sched_yield();
}

}  // namespace anyshmem::detail
