// Primitives of AMD GPUs. They are compiled for gfx90a and have not run on hardware.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/device/builtin_atomic.hpp>
#include <anyshmem/device/gpu.hpp>

namespace anyshmem::detail::device {

ANYSHMEM_INLINE unsigned wave_size() { return warpSize; }

/// Lanes run in step, so only the compiler and the memory system need telling.
ANYSHMEM_INLINE void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
ANYSHMEM_INLINE std::uint64_t wave_broadcast(std::uint64_t value) {
  return __shfl(static_cast<unsigned long long>(value), 0);
}
ANYSHMEM_INLINE bool wave_agrees(std::uint64_t fingerprint, unsigned lanes) {
  return unsigned(__popcll(__ballot(wave_broadcast(fingerprint) == fingerprint))) == lanes;
}

// The compiler's atomics have system scope.
template <class Word>
ANYSHMEM_INLINE Word load_relaxed(const Word* from) {
  return __atomic_load_n(from, __ATOMIC_RELAXED);
}
template <class Word>
ANYSHMEM_INLINE Word load_acquire(const Word* from) {
  return __atomic_load_n(from, __ATOMIC_ACQUIRE);
}
template <class Word>
ANYSHMEM_INLINE void store_relaxed(Word* to, Word word) {
  __atomic_store_n(to, word, __ATOMIC_RELAXED);
}
ANYSHMEM_INLINE void store_pair(std::uint64_t* to, std::uint64_t first, std::uint64_t second) {
  store_relaxed(to, first);
  store_relaxed(to + 1, second);
}

ANYSHMEM_INLINE Vector load_fresh(const Vector* from) {
  using Native = std::uint32_t __attribute__((ext_vector_type(4), may_alias));
  return bit_cast<Vector>(__builtin_nontemporal_load(reinterpret_cast<const Native*>(from)));
}

/// Relaxed, but for kFetch, which acquires because programs poll with it.
template <class Word>
ANYSHMEM_INLINE Word atomic(AtomicOp op, Word* at, Word operand, Word expected = 0) {
  return builtin_atomic<__ATOMIC_RELAXED>(op, at, operand, expected);
}

/// Acquires and releases. `one_gpu` says that everyone who may be watching runs on this GPU.
ANYSHMEM_INLINE void fence(bool one_gpu) {
  if (one_gpu) {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "");
  }
}

/// Also orders earlier stores before later loads.
ANYSHMEM_INLINE void fence_all(bool one_gpu) {
  if (one_gpu) {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
  }
}

template <class T>
ANYSHMEM_INLINE T* in_global(T* pointer) {
  return pointer;
}

ANYSHMEM_INLINE bool proxy_reaches(const void* pointer) {
  const auto* flat = (const __attribute__((address_space(0))) void*)pointer;
  return !__builtin_amdgcn_is_shared(flat) && !__builtin_amdgcn_is_private(flat);
}

/// The constant-rate counter runs at 25 MHz on gfx90a and 100 MHz on gfx94x.
ANYSHMEM_INLINE std::uint64_t now_ns() {
#if defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__)
  return __builtin_amdgcn_s_memrealtime() * 40;
#else
  return wall_clock64() * 10;
#endif
}
ANYSHMEM_INLINE std::uint32_t cycles() { return std::uint32_t(clock64()); }

/// Every function does.
template <class Function>
ANYSHMEM_INLINE void save_own_registers(Function* /*self*/) {}

ANYSHMEM_INLINE void nap(unsigned ns) {
  for (unsigned slept = 0; slept < ns; slept += 128) __builtin_amdgcn_s_sleep(3);
}
ANYSHMEM_INLINE void exit_thread() { asm volatile("s_endpgm"); }
ANYSHMEM_INLINE void trap() { __builtin_trap(); }

ANYSHMEM_INLINE float half_to_float(std::uint16_t half) { return bit_cast<_Float16>(half); }
ANYSHMEM_INLINE std::uint16_t float_to_half(float value) {
  return bit_cast<std::uint16_t>(_Float16(value));
}

}  // namespace anyshmem::detail::device
