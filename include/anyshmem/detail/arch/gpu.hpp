// The primitives that CUDA and HIP spell alike.
#pragma once

#include <anyshmem/abi/command.hpp>
#include <anyshmem/detail/arch/word.hpp>

namespace anyshmem::detail::device {

inline constexpr bool kIsGpu = true;

ANYSHMEM_INLINE unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
ANYSHMEM_INLINE unsigned group_size() { return blockDim.x * blockDim.y * blockDim.z; }
ANYSHMEM_INLINE std::uint64_t group_rank() {
  return blockIdx.x + gridDim.x * (blockIdx.y + std::uint64_t{gridDim.y} * blockIdx.z);
}
ANYSHMEM_INLINE std::uint64_t group_count() {
  return std::uint64_t{gridDim.x} * gridDim.y * gridDim.z;
}

ANYSHMEM_INLINE void sync_group();

#if defined(ANYSHMEM_DETAIL_BITCODE) && defined(__CUDA_ARCH__)
/// Triton counts on having all of the shared memory, from its aligned start. So the value travels
/// as the number of votes at barriers: four bits at a time, and a fifth that says whether more
/// come.
ANYSHMEM_DEVICE inline std::uint64_t group_broadcast(std::uint64_t value) {
  value = __shfl_sync(~0U, value, 0);
  if (group_size() <= 32) return value;
  std::uint64_t passed = 0;
  for (unsigned shift = 0;; shift += 4) {
    const std::uint64_t rest = value >> shift;
    const unsigned digit = (rest & 15) | (rest > 15 ? 16 : 0);
    const unsigned votes = __syncthreads_count(thread_rank() < digit);
    passed |= std::uint64_t{votes & 15} << shift;
    if (votes < 16) return passed;
  }
}

ANYSHMEM_DEVICE inline bool group_agrees(std::uint64_t fingerprint) {
  return __syncthreads_count(group_broadcast(fingerprint) == fingerprint) == group_size();
}
#else
ANYSHMEM_DEVICE inline std::uint64_t group_broadcast(std::uint64_t value) {
  __shared__ std::uint64_t passed;
  if (thread_rank() == 0) passed = value;
  __syncthreads();
  value = passed;
  __syncthreads();
  return value;
}

/// Plain barriers only, so that it also returns when the missing threads wait at one of their own.
ANYSHMEM_DEVICE inline bool group_agrees(std::uint64_t fingerprint) {
  __shared__ std::uint64_t proposed;
  __shared__ unsigned votes;
  proposed = fingerprint;
  votes = 0;
  sync_group();
  if (proposed == fingerprint) atomicAdd(&votes, 1U);
  __syncthreads();
  const bool agreed = votes == group_size();
  __syncthreads();
  return agreed;
}
#endif

template <class T>
ANYSHMEM_DEVICE inline T& group_memory() {
  __shared__ T variable;
  return variable;
}

/// An address in a form that the threads of a group can compare.
ANYSHMEM_INLINE std::uintptr_t common_address(const void* pointer) { return address_of(pointer); }

/// The hardware switches threads by itself.
ANYSHMEM_INLINE void relax() {}

}  // namespace anyshmem::detail::device
