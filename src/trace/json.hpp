// The trace as text, in Chrome's Trace Event Format. docs/tracing.md describes it.
#pragma once

#include "trace/recorder.hpp"

namespace anyshmem::detail::trace {

inline constexpr int kFormatVersion = 1;

/// What one PE adds to a trace. The times of its events count from the start of the job.
struct PeTrace {
  int pe;
  int n_pes;
  Recording host;
  Recording gpu;
  std::int64_t end_ns;
  std::int64_t clock_error_ns;
};

/// A file is the head, the whole lines of all PEs in any order, and the tail.
std::string json_head(int n_pes);
std::string json_lines(const PeTrace& pe_trace);
std::string json_tail();

}  // namespace anyshmem::detail::trace
