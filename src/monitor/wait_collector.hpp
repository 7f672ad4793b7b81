#pragma once

#include <anyshmem/abi/report.hpp>
#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "diag/call_site.hpp"

namespace anyshmem::detail {

/// Collects the reports of this PE's waiting threads, on the host and in kernels. Of threads in the
/// same call it keeps one report, and counts the rest. Thread-safe.
class WaitCollector {
 public:
  struct Wait {
    Report report;
    CallSite site;
  };
  struct Waits {
    std::vector<Wait> listed;
    std::size_t unlisted = 0;
  };

  /// `host_status` is null on the cpu device. A wait counts as stalled after `stall_time`.
  WaitCollector(HostStatus* host_status, std::chrono::duration<double> stall_time);

  /// Returns the open roll call, or 0, to a CPU thread whose wait has lasted kLongWaitNs.
  unsigned roll_for_long_wait(std::uint64_t now_ns);

  /// The waiting thread must call this itself, for its stack. Any thread may add a GPU's report.
  void add(const Report& report);

  /// Whether a wait has stalled since the last list was taken. The second is exact: it first reads
  /// a GPU's reports, which may all be of stragglers.
  [[nodiscard]] bool has_stalls();
  [[nodiscard]] bool has_new_stalls();
  Waits take_stalls();
  /// Asks every long wait to report now, which takes 30 ms or more. Those that have stalled or
  /// timed out are listed even if they do not answer.
  Waits call_roll();

 private:
  using Clock = std::chrono::steady_clock;

  void read_gpu_reports();
  [[nodiscard]] bool has_unread_gpu_reports() const;
  void open_roll(unsigned roll);
  [[nodiscard]] bool has_answers();
  [[nodiscard]] Waits* list_for(const Report& report);

  HostStatus* host_status_;
  std::chrono::duration<double> straggling_;
  std::atomic<unsigned> roll_{0};
  std::atomic<std::uint64_t> long_wait_seen_ns_{0};
  std::mutex reading_;
  std::mutex calling_;  ///< Serializes roll calls, and guards last_roll_.
  unsigned last_roll_ = 0;

  std::mutex mutex_;  ///< Guards what follows.
  Waits stalls_;
  Waits answers_;
  Waits timeouts_;
  Clock::time_point taken_at_;
  std::vector<Wait> taken_;  ///< The last list. A late report that repeats it is dropped.
};

}  // namespace anyshmem::detail
