#pragma once

#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "trace/clock.hpp"
#include "trace/json.hpp"

namespace anyshmem::detail::trace {

/// Turns what the PEs' recorders hold into the file that ANYSHMEM_TRACE names.
class Timeline {
 public:
  /// Collective. Throws on every PE unless PE 0 can write the file.
  Timeline(const std::string& file, Bootstrap& bootstrap, const Node& node, Platform& platform,
           const Recorder& recorder);

  /// Collective, once nothing is recorded any more. A file that cannot be written is reported, but
  /// does not fail the job, whose work is done.
  void finish(Call call);

  /// If the job ends before finalize, this writes what this PE has to a file of its own. Does
  /// nothing the second time, and never throws.
  void salvage();

 private:
  [[nodiscard]] PeTrace make_pe_trace(Recording gpu) const;

  Bootstrap& bootstrap_;
  const Node& node_;
  Platform& platform_;
  const Recorder& recorder_;
  std::filesystem::path path_;
  Drift gpu_clock_;
  Drift host_clock_;
  std::int64_t origin_ns_ = 0;  ///< By PE 0's clock.
  pid_t process_ = ::getpid();  ///< A child of fork() runs the exit handlers too.
  std::mutex salvaging_;
  bool written_ = false;
};

}  // namespace anyshmem::detail::trace
