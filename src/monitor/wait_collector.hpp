#pragma once

#include <anyshmem/abi/report.hpp>
#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "diag/call_site.hpp"

namespace anyshmem::detail {

/// Collects what this PE's waiting threads say, on the host and in kernels. Of those that are in
/// the same call it keeps one, and counts the rest. Thread-safe.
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

  /// For a thread of a CPU whose wait has lasted kLongWaitNs: the roll call that is open, or 0.
  unsigned roll_for_long_wait(std::uint64_t now_ns);

  /// By the thread that waits, or for a GPU's by any.
  void add(const Report& report);

  /// Whether a wait has stalled since the last list was taken. The second is exact: it first reads
  /// a GPU's reports, which may all be of stragglers.
  [[nodiscard]] bool has_stalls();
  [[nodiscard]] bool has_new_stalls();
  Waits take_stalls();
  /// Asks every long wait to speak now, which takes 30 ms or more. Those that have stalled or timed
  /// out are listed even if they do not answer.
  Waits call_roll();

 private:
  using Clock = std::chrono::steady_clock;

  void hear_kernels();
  void open_roll(unsigned roll);
  [[nodiscard]] bool has_answers();
  [[nodiscard]] Waits* list_for(const Report& report);

  HostStatus* host_status_;
  std::chrono::duration<double> straggling_;
  std::atomic<unsigned> roll_{0};
  std::atomic<std::uint64_t> long_wait_seen_ns_{0};
  std::mutex hearing_;
  std::mutex calling_;  ///< Also for last_roll_.
  unsigned last_roll_ = 0;

  std::mutex mutex_;  ///< For what follows.
  Waits stalls_;
  Waits answers_;
  Waits timeouts_;
  Clock::time_point taken_at_;
  std::vector<Wait> taken_;  ///< The last list, which speaks for its stragglers too.
};

}  // namespace anyshmem::detail
