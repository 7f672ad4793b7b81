#pragma once

#include <anyshmem/core/problem.hpp>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace anyshmem::detail {

/// The thread that speaks for those who are stuck. It gathers stalls into one summary, passes on
/// the faults of a GPU's kernels, and ends those kernels when the job or the process must end.
class Monitor {
 public:
  /// `watch` is null on the cpu device.
  explicit Monitor(Watch* watch);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() { close(); }

  /// Ends the thread.
  void close();

  void add_stall(const Report& report);

  /// Fails the job if a kernel has reported a fault.
  void check_kernels();

  /// Has waiting kernels return, and a little later ends those that wait again. Never blocks.
  void stop_kernels();

 private:
  void run();
  void gather_kernel_stalls();
  void summarize(const std::vector<Report>& stalls, std::size_t unlisted);

  Watch* watch_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool closing_ = false;
  std::vector<Report> stalls_;
  std::size_t unlisted_ = 0;
  std::thread thread_;
};

}  // namespace anyshmem::detail
