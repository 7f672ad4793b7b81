// The emulated GPUs. Each has a number on its machine, and an ordinal among those that this process
// sees. They share the host's memory and cores.
#pragma once

#include <optional>

namespace anyshmem::detail::cpu {

/// How many GPUs this process sees.
int gpu_count();
/// Gives the machine at least this many. ANYSHMEM_CPU_VISIBLE_GPUS still hides those it leaves out.
void provide_gpus(int count);

/// Refuses an ordinal that this process does not have.
void require_gpu(int ordinal);
int gpu_number(int ordinal);

/// What the calling thread last passed to hipSetDevice.
std::optional<int>& chosen_gpu();
inline int current_gpu() { return chosen_gpu().value_or(0); }

}  // namespace anyshmem::detail::cpu
