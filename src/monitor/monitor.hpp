#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "monitor/explain.hpp"
#include "monitor/roll_call.hpp"
#include "monitor/wait_collector.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {

/// The thread that reports stalled waits. It also answers roll calls for this PE, reports the
/// faults of GPU kernels, and stops those kernels when the job or the process must end.
class Monitor {
 public:
  /// `host_status` is null on the cpu device. A wait counts as stalled after `stall_time`.
  Monitor(HostStatus* host_status, std::chrono::duration<double> stall_time);
  ~Monitor() { close(); }

  /// Collective, and a barrier. No wait may report before it.
  void join(JobView job, Bootstrap& bootstrap, Space& host_space);

  /// Ends the thread.
  void close();

  [[nodiscard]] const JobView& job() const { return job_; }
  WaitCollector& collector() { return collector_; }

  /// Whether the job has failed with a PE that is dead or silent. Call this after close().
  [[nodiscard]] bool has_lost_pe() const {
    return roll_call_ != nullptr && roll_call_->has_lost_pe();
  }

  /// Null in a job of one PE.
  [[nodiscard]] const Farewells* farewells() const {
    return roll_call_ != nullptr ? &roll_call_->farewells() : nullptr;
  }

  /// Prints the stalls that have not been printed. The thread does so soon after each.
  void summarize();

  /// Fails the job if a kernel has reported a fault.
  void check_kernels();

  /// Makes the kernels' waits return, and soon ends threads that wait again. Never blocks.
  void stop_kernels();

 private:
  void run();
  /// Returns false if the monitor is closing.
  bool sleep_unless_closing(std::chrono::milliseconds time);
  [[nodiscard]] bool has_fault() const;
  void report_stalls(RollCall* roll_call, bool is_requested);
  void relay_failure(const RollCall& roll_call);
  void query_peers(const std::string& cause, int lost_pe);

  HostStatus* host_status_;
  JobView job_;
  WaitCollector collector_;
  std::mutex mutex_;  ///< Guards what follows.
  std::condition_variable changed_;
  std::atomic<bool> closing_ = false;
  std::unique_ptr<RollCall> roll_call_;  ///< Set once, in a job of several PEs.
  std::string relayed_;                  ///< The cause that another PE's request carried.
  LibraryThread thread_;
};

}  // namespace anyshmem::detail
