#pragma once

#include <atomic>

namespace anyshmem::detail {

/// Set from an init that has only let the PEs meet until the call that binds the GPU.
inline std::atomic<bool> is_gpu_unbound{false};

}  // namespace anyshmem::detail
