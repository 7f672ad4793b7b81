#pragma once

#include <anyshmem/core/problem.hpp>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace anyshmem::detail {

class Bootstrap;
class Proxy;
struct Space;

/// The thread that speaks for those who are stuck. It gathers stalls into one summary, passes on
/// the faults of a GPU's kernels, and ends those kernels when the job or the process must end.
class Monitor {
 public:
  /// `watch` is null on the cpu device. A wait counts as stalled after `stall_time`.
  Monitor(Watch* watch, std::chrono::duration<double> stall_time);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() { close(); }

  /// Collective, and a barrier. `proxy` is null if the job has none.
  void join(Bootstrap& bootstrap, Space& host_space, Proxy* proxy);

  /// Ends the thread.
  void close();

  void add_stall(const Report& report);

  /// Prints the stalls that have not been printed. The thread does so soon after each.
  void summarize();

  /// Fails the job if a kernel has reported a fault.
  void check_kernels();

  /// Has waiting kernels return, and a little later ends those that wait again. Never blocks.
  void stop_kernels();

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  [[nodiscard]] bool has_stalls() const;
  void gather_kernel_stalls();

  Watch* watch_;
  std::chrono::duration<double> straggling_;
  std::mutex summarizing_;
  std::mutex mutex_;  ///< For what follows.
  std::condition_variable changed_;
  bool closing_ = false;
  std::vector<Report> stalls_;
  std::size_t unlisted_ = 0;
  Clock::time_point first_stall_;  ///< Of the next summary, or else of the last.
  std::vector<Report> printed_;    ///< The last summary, which speaks for its stragglers too.
  std::thread thread_;
};

}  // namespace anyshmem::detail
