#pragma once

#include <mutex>

#include "backend/platform.hpp"
#include "diag/counts.hpp"
#include "util/mapping.hpp"

namespace anyshmem::detail::trace {

/// What one processor has logged.
struct Recording {
  std::vector<TraceEvent> events;
  std::vector<std::string> names;
  std::uint64_t dropped = 0;
};

/// Owns the logs of the CPU and, beside a GPU, of the GPU. Thread-safe.
class Recorder {
 public:
  /// The logs share `event_bytes`. With none, they only count.
  Recorder(Platform& platform, Node& node, int n_pes, std::uint64_t event_bytes);

  [[nodiscard]] TraceLog* host_log() const { return host_log_.get(); }
  /// An address that only kernels can follow; null on the cpu device.
  [[nodiscard]] TraceLog* gpu_log() const;

  /// Returns the counts since init or the last reset.
  Counts counts();
  void reset_counts();

  void add_proxy_work(const char* name, int pe, std::uint64_t bytes, std::uint64_t begin_ns,
                      std::uint64_t end_ns) const;

  [[nodiscard]] Recording host_recording() const;
  [[nodiscard]] Recording gpu_recording() const;

 private:
  void make_gpu_log(Platform& platform, Node& node, std::uint64_t capacity);
  [[nodiscard]] Counts totals() const;

  Mapping<TraceLog> host_log_;
  std::unique_ptr<Window> gpu_window_;  ///< The log, its counters, its events.
  std::mutex mutex_;
  /// The totals at the last reset. Zeroing the counters would race with their threads.
  Counts baseline_;
};

}  // namespace anyshmem::detail::trace
