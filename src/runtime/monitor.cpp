#include "runtime/monitor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "bootstrap/bootstrap.hpp"
#include "runtime/explain.hpp"
#include "runtime/failure.hpp"
#include "runtime/signals.hpp"

namespace anyshmem::detail {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kLookEvery = 20ms;
/// Threads that began to wait together mostly stall within this of each other,
constexpr auto kGatherFor = 100ms;
/// and on a crowded machine within this.
constexpr std::chrono::duration<double> kStraggling = 2000ms;
constexpr std::size_t kLinesInSummary = 3;

bool same_wait(const Report& a, const Report& b) {
  return a.problem.cause == b.problem.cause && std::strcmp(a.call, b.call) == 0;
}

}  // namespace

Monitor::Monitor(Watch* watch, std::chrono::duration<double> stall_time)
    : watch_(watch), straggling_(std::min(stall_time, kStraggling)), thread_([this] { run(); }) {}

void Monitor::join(Bootstrap& bootstrap, Space& /*host_space*/, Proxy* /*proxy*/) {
  bootstrap.barrier();
}

void Monitor::close() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Monitor::add_stall(const Report& report) {
  const std::scoped_lock lock(mutex_);
  const auto is_same = [&](const Report& other) { return same_wait(report, other); };
  if (stalls_.empty()) {
    if (Clock::now() < first_stall_ + straggling_ && std::ranges::any_of(printed_, is_same)) return;
    first_stall_ = Clock::now();
  }
  if (stalls_.size() < kLinesInSummary && std::ranges::none_of(stalls_, is_same)) {
    stalls_.push_back(report);
    changed_.notify_all();
  } else {
    ++unlisted_;
  }
}

void Monitor::check_kernels() {
  if (watch_ != nullptr && device::load_acquire(&watch_->fault.ticket) != 0 &&
      !failure::has_failed()) {
    failure::fail_job(concat(watch_->fault.call, ": ", explain_fault(watch_->fault)));
  }
}

void Monitor::stop_kernels() {
  if (watch_ != nullptr) device::store_relaxed(&watch_->stop, 1U);
}

void Monitor::gather_kernel_stalls() {
  const std::uint32_t first = device::load_relaxed(&watch_->stalls_read);
  const std::uint32_t end = device::load_acquire(&watch_->stalls);
  for (std::uint32_t ticket = first; ticket != end; ++ticket) {
    const Report& report = watch_->stall[ticket % Watch::kStalls];
    if (device::load_acquire(&report.ticket) == std::uint64_t{ticket} + 1) {
      add_stall(report);
    } else {
      const std::scoped_lock lock(mutex_);
      ++unlisted_;
    }
  }
  device::store_relaxed(&watch_->stalls_read, end);
}

bool Monitor::has_stalls() const {
  return !stalls_.empty() || (watch_ != nullptr && device::load_acquire(&watch_->stalls) !=
                                                       device::load_relaxed(&watch_->stalls_read));
}

void Monitor::summarize() {
  const std::scoped_lock one_at_a_time(summarizing_);
  if (watch_ != nullptr) gather_kernel_stalls();
  std::unique_lock lock(mutex_);
  const std::vector<Report> stalls = std::exchange(stalls_, {});
  const std::size_t unlisted = std::exchange(unlisted_, 0);
  if (!stalls.empty()) printed_ = stalls;
  lock.unlock();
  for (const Report& report : stalls) {
    const std::string text = concat(report.call, ": ", explain_stall(report));
    if (failure::has_failed()) return;
    const bool counts_rest = &report == &stalls.back() && unlisted != 0;
    const char* threads_are = unlisted == 1 ? "thread is" : "threads are";
    failure::say(counts_rest ? concat(text, " (", unlisted, " more ", threads_are, " waiting)")
                             : text);
  }
}

void Monitor::run() {
  const auto has_news = [&] { return closing_ || has_stalls(); };
  for (std::unique_lock lock(mutex_); !closing_; lock.lock()) {
    watch_ != nullptr ? void(changed_.wait_for(lock, kLookEvery, has_news))
                      : changed_.wait(lock, has_news);
    const bool stalled =
        has_news() && !changed_.wait_for(lock, kGatherFor, [&] { return closing_; });
    lock.unlock();
    check_kernels();
    if (const int signal = caught_signal()) {
      failure::begin_exit();
      failure::wind_down();
      die_of(signal);
    }
    if (stalled) summarize();
  }
}

}  // namespace anyshmem::detail
