#include "monitor/wait_collector.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace anyshmem::detail {
namespace {

using std::chrono_literals::operator""ms;

/// Even a wait that has just begun answers a roll call within this time.
constexpr auto kAnswersCome = 30ms;
/// A wait on a GPU that is time-sliced between processes answers within this time.
constexpr auto kGpuAnswers = 120ms;
/// A wait that sleeps, or lacks a core, answers within this time.
constexpr std::chrono::nanoseconds kLateAnswersCome = 300ms;
/// Threads that began to wait together stall within this of each other, even on a crowded machine.
constexpr std::chrono::duration<double> kStraggling = 2000ms;
constexpr std::size_t kMostListed = 3;

bool is_listed(const std::vector<WaitCollector::Wait>& waits, const Report& report) {
  return std::ranges::any_of(waits, [&](const WaitCollector::Wait& wait) {
    return wait.report.problem.cause == report.problem.cause &&
           std::strcmp(wait.report.call, report.call) == 0;
  });
}

bool has_room_for(const WaitCollector::Waits& waits, const Report& report) {
  return waits.listed.size() < kMostListed && !is_listed(waits.listed, report);
}

}  // namespace

WaitCollector::WaitCollector(HostStatus* host_status, std::chrono::duration<double> stall_time)
    : host_status_(host_status), straggling_(std::min(stall_time, kStraggling)) {}

unsigned WaitCollector::roll_for_long_wait(std::uint64_t now_ns) {
  if (now_ns > long_wait_seen_ns_.load(std::memory_order_relaxed) + kLongWaitNs) {
    long_wait_seen_ns_.store(now_ns, std::memory_order_relaxed);
  }
  return roll_.load(std::memory_order_relaxed);
}

/// Returns the list that should take the report, or null if it is only counted or is dropped.
WaitCollector::Waits* WaitCollector::list_for(const Report& report) {
  // An answer that comes too late must not pass for one to the next roll call.
  if (report.kind == ReportKind::kAnswer && roll_ == 0) return nullptr;
  if (report.kind == ReportKind::kStall && Clock::now() < taken_at_ + straggling_ &&
      is_listed(taken_, report)) {
    return nullptr;
  }
  Waits& waits = report.kind == ReportKind::kStall    ? stalls_
                 : report.kind == ReportKind::kAnswer ? answers_
                                                      : timeouts_;
  if (has_room_for(waits, report)) return &waits;
  ++waits.unlisted;
  return nullptr;
}

void WaitCollector::add(const Report& report) {
  if (const std::scoped_lock lock(mutex_); list_for(report) == nullptr) return;
  // No lock is held here, since an interpreter may need its own lock to name the call site.
  const bool on_gpu = host_status_ != nullptr && report.groups != 0;
  CallSite site = on_gpu ? CallSite(report) : CallSite::here();
  const std::scoped_lock lock(mutex_);
  if (Waits* waits = list_for(report)) waits->listed.push_back({report, std::move(site)});
}

void WaitCollector::read_gpu_reports() {
  if (host_status_ == nullptr) return;
  const std::scoped_lock one_at_a_time(reading_);
  const std::uint32_t end = device::load_acquire(&host_status_->stalls);
  for (std::uint32_t ticket = device::load_relaxed(&host_status_->stalls_read); ticket != end;
       ++ticket) {
    const Report& report = host_status_->stall[ticket % HostStatus::kStalls];
    if (device::load_acquire(&report.ticket) == std::uint64_t{ticket} + 1) {
      add(report);
    } else {
      const std::scoped_lock lock(mutex_);
      ++(roll_ != 0 ? answers_ : stalls_).unlisted;
    }
  }
  device::store_relaxed(&host_status_->stalls_read, end);
}

bool WaitCollector::has_unread_gpu_reports() const {
  return host_status_ != nullptr && device::load_acquire(&host_status_->stalls) !=
                                        device::load_relaxed(&host_status_->stalls_read);
}

bool WaitCollector::has_stalls() {
  if (roll_ != 0) return false;  // Reports that arrive now belong to the open roll call.
  const std::scoped_lock lock(mutex_);
  return !stalls_.listed.empty() || has_unread_gpu_reports();
}

bool WaitCollector::has_new_stalls() {
  read_gpu_reports();
  const std::scoped_lock lock(mutex_);
  return !stalls_.listed.empty();
}

WaitCollector::Waits WaitCollector::take_stalls() {
  read_gpu_reports();
  const std::scoped_lock lock(mutex_);
  return std::exchange(stalls_, {});
}

void WaitCollector::open_roll(unsigned roll) {
  roll_ = roll;
  if (host_status_ != nullptr) device::store_relaxed(&host_status_->roll, std::uint16_t(roll));
}

bool WaitCollector::has_answers() {
  const std::scoped_lock lock(mutex_);
  return !answers_.listed.empty() || has_unread_gpu_reports();
}

WaitCollector::Waits WaitCollector::call_roll() {
  const std::scoped_lock one_at_a_time(calling_);
  read_gpu_reports();
  const bool expects_answers = device::now_ns() < long_wait_seen_ns_ + kLateAnswersCome.count();
  const Clock::time_point deadline = Clock::now() + (expects_answers           ? kLateAnswersCome
                                                     : host_status_ != nullptr ? kGpuAnswers
                                                                               : 0ms);
  open_roll(last_roll_ = last_roll_ % kLastRoll + 1);
  while (!has_answers() && Clock::now() < deadline) std::this_thread::sleep_for(2ms);
  std::this_thread::sleep_for(host_status_ != nullptr ? 2 * kAnswersCome : kAnswersCome);
  read_gpu_reports();
  open_roll(0);

  const std::scoped_lock lock(mutex_);
  Waits waits{timeouts_.listed, answers_.unlisted};
  for (Wait& wait : std::exchange(answers_, {}).listed) {
    has_room_for(waits, wait.report) ? waits.listed.push_back(std::move(wait))
                                     : void(++waits.unlisted);
  }
  for (Wait& wait : std::exchange(stalls_, {}).listed) {
    if (has_room_for(waits, wait.report)) waits.listed.push_back(std::move(wait));
  }
  taken_ = waits.listed;
  taken_at_ = Clock::now();
  return waits;
}

}  // namespace anyshmem::detail
