// What a thread of a kernel knows of itself and its work-group.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <anyshmem/abi/cpu_kernel.hpp>

#include <cstdint>

#include "vector_types.hpp"

namespace anyshmem::detail::cpu {

struct Votes {
  unsigned yes;
  unsigned all;
};

/// A work-group barrier that counts the callers, and those who passed true.
ANYSHMEM_EXPORT Votes vote_in_group(bool yes);

/// Whether the running kernel was launched so that it may call sync_grid().
ANYSHMEM_EXPORT bool is_cooperative();
ANYSHMEM_EXPORT void sync_grid();

ANYSHMEM_EXPORT std::int64_t nanoseconds();

/// Reports where the calling thread stands and ends the process.
[[noreturn]] ANYSHMEM_EXPORT void trap(const char* cause);

template <int Order = __ATOMIC_SEQ_CST>
void user_fence() {
#ifndef __SANITIZE_THREAD__  // GCC refuses fences under the thread sanitizer.
  __atomic_thread_fence(Order);
#endif
  poll();
}

}  // namespace anyshmem::detail::cpu

// Variables, not macros, because programs use these names for their own too. The namespace keeps
// the symbols apart from those of a real HIP runtime in the same process.
inline namespace anyshmem_cpu {
extern ANYSHMEM_EXPORT __thread uint3 threadIdx;
extern ANYSHMEM_EXPORT __thread uint3 blockIdx;
extern ANYSHMEM_EXPORT __thread dim3 blockDim;
extern ANYSHMEM_EXPORT __thread dim3 gridDim;
extern ANYSHMEM_EXPORT const int warpSize;
}  // namespace anyshmem_cpu

// gdb finds the plain names through these, even where the file does not use them.
// NOLINTBEGIN(misc-unused-using-decls)
using anyshmem_cpu::blockDim;
using anyshmem_cpu::blockIdx;
using anyshmem_cpu::gridDim;
using anyshmem_cpu::threadIdx;
using anyshmem_cpu::warpSize;
// NOLINTEND(misc-unused-using-decls)

#define hipThreadIdx_x (::threadIdx.x)
#define hipThreadIdx_y (::threadIdx.y)
#define hipThreadIdx_z (::threadIdx.z)
#define hipBlockIdx_x (::blockIdx.x)
#define hipBlockIdx_y (::blockIdx.y)
#define hipBlockIdx_z (::blockIdx.z)
#define hipBlockDim_x (::blockDim.x)
#define hipBlockDim_y (::blockDim.y)
#define hipBlockDim_z (::blockDim.z)
#define hipGridDim_x (::gridDim.x)
#define hipGridDim_y (::gridDim.y)
#define hipGridDim_z (::gridDim.z)

inline void __syncthreads() { anyshmem::detail::cpu::sync_group(); }
inline int __syncthreads_count(int predicate) {
  return static_cast<int>(anyshmem::detail::cpu::vote_in_group(predicate != 0).yes);
}
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0 ? 1 : 0; }
inline int __syncthreads_and(int predicate) {
  const auto votes = anyshmem::detail::cpu::vote_in_group(predicate != 0);
  return votes.yes == votes.all ? 1 : 0;
}

inline void __threadfence_block() { anyshmem::detail::cpu::poll(); }
inline void __threadfence() { anyshmem::detail::cpu::user_fence(); }
inline void __threadfence_system() { anyshmem::detail::cpu::user_fence(); }

/// Both clocks tick once a nanosecond, as the device's attributes say.
inline long long wall_clock64() { return anyshmem::detail::cpu::nanoseconds(); }
inline long long clock64() { return anyshmem::detail::cpu::nanoseconds(); }

inline void __nanosleep(unsigned /*nanoseconds*/) { anyshmem::detail::cpu::poll(); }
[[noreturn]] inline void __trap() { anyshmem::detail::cpu::trap("called __trap"); }

template <class T>
T __ldg(const T* address) {
  return *address;
}
