#pragma once

#include <atomic>

namespace anyshmem::detail {

/// Whether a PE has forked this process during its job. The child is no part of that job, yet has
/// the program's exit handlers, which may free and finalize.
inline std::atomic<bool> is_forked_from_job{false};

}  // namespace anyshmem::detail
