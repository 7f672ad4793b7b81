// Primitives of NVIDIA GPUs, from sm_70. Accesses always name the system scope, which costs nothing
// extra; only fences are dearer there, so only they choose.
#pragma once

#include <anyshmem/detail/arch/gpu.hpp>

static_assert(__CUDA_ARCH__ >= 700, "anyshmem needs -arch=sm_70 or later");

namespace anyshmem::detail::device {

ANYSHMEM_INLINE unsigned wave_size() { return 32; }
ANYSHMEM_INLINE void sync_group() { __syncthreads(); }
/// Barrier 0 is the work-group's.
ANYSHMEM_INLINE bool sync_part(unsigned part, unsigned threads) {
  asm volatile("barrier.sync %0, %1;" ::"r"(part + 1), "r"((threads + 31) / 32 * 32) : "memory");
  return true;
}
ANYSHMEM_INLINE void sync_wave() { __syncwarp(); }
ANYSHMEM_INLINE std::uint64_t wave_broadcast(std::uint64_t value) {
  return __shfl_sync(~0U, value, 0);
}
ANYSHMEM_INLINE bool wave_agrees(std::uint64_t fingerprint, unsigned lanes) {
  return unsigned(__popc(__ballot_sync(~0U, wave_broadcast(fingerprint) == fingerprint))) == lanes;
}

/// Through a generic pointer each thread might read its own stack, so ptxas takes every branch on
/// the value for divergent, and must save its convergence barriers around every call behind it.
template <class T>
ANYSHMEM_INLINE T* in_global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// One instruction, stamped out for the width of Word. PTX has no 8-bit registers.
#define ANYSHMEM_LOAD(order)                                                            \
  std::conditional_t<sizeof(Word) == 8, std::uint64_t, std::uint32_t> word;             \
  if constexpr (sizeof(Word) == 1) {                                                    \
    asm volatile("ld." order ".sys.u8 %0, [%1];" : "=r"(word) : "l"(from) : "memory");  \
  } else if constexpr (sizeof(Word) == 2) {                                             \
    asm volatile("ld." order ".sys.u16 %0, [%1];" : "=r"(word) : "l"(from) : "memory"); \
  } else if constexpr (sizeof(Word) == 4) {                                             \
    asm volatile("ld." order ".sys.u32 %0, [%1];" : "=r"(word) : "l"(from) : "memory"); \
  } else {                                                                              \
    asm volatile("ld." order ".sys.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory"); \
  }                                                                                     \
  return Word(word)

// NOLINTBEGIN(bugprone-branch-clone): the check takes all asm statements for equal.
template <class Word>
ANYSHMEM_INLINE Word load_relaxed(const Word* from) {
  ANYSHMEM_LOAD("relaxed");
}

template <class Word>
ANYSHMEM_INLINE Word load_acquire(const Word* from) {
  ANYSHMEM_LOAD("acquire");
}
#undef ANYSHMEM_LOAD

template <class Word>
ANYSHMEM_INLINE void store_relaxed(Word* to, Word word) {
  if constexpr (sizeof(Word) == 1) {
    asm volatile("st.relaxed.sys.global.u8 [%0], %1;" ::"l"(to), "r"(unsigned(word)) : "memory");
  } else if constexpr (sizeof(Word) == 2) {
    asm volatile("st.relaxed.sys.global.u16 [%0], %1;" ::"l"(to), "h"(word) : "memory");
  } else if constexpr (sizeof(Word) == 4) {
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(to), "r"(word) : "memory");
  } else {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory");
  }
}
// NOLINTEND(bugprone-branch-clone)

/// Two words in one transaction, which matters on the bus. Each is untorn; the pair may be.
ANYSHMEM_INLINE void store_pair(std::uint64_t* to, std::uint64_t first, std::uint64_t second) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(first), "l"(second)
               : "memory");
}

ANYSHMEM_INLINE void load_pair(const std::uint64_t* from, std::uint64_t (&words)[2]) {
  asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(words[0]), "=l"(words[1])
               : "l"(from)
               : "memory");
}

ANYSHMEM_INLINE Vector load_fresh(const Vector* from) {
  Vector v;
  asm volatile("ld.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.words[0]), "=r"(v.words[1]), "=r"(v.words[2]), "=r"(v.words[3])
               : "l"(from)
               : "memory");
  return v;
}

template <unsigned kStride, class Item, unsigned kCount>
ANYSHMEM_INLINE bool load_fresh_batch(Item (&/*items*/)[kCount], const Vector* /*from*/) {
  return false;
}

/// Relaxed, but for kFetch, which acquires because programs poll with it.
template <class Word>
ANYSHMEM_INLINE Word atomic(AtomicOp op, Word* at, Word operand, Word expected = 0) {
  using Native = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;
  auto* native = in_global(reinterpret_cast<Native*>(at));
  switch (op) {
    case AtomicOp::kFetch: return load_acquire(at);
    case AtomicOp::kSet: store_relaxed(at, operand); return 0;
    case AtomicOp::kSwap: return atomicExch_system(native, Native(operand));
    case AtomicOp::kAdd: return atomicAdd_system(native, Native(operand));
    case AtomicOp::kAnd: return atomicAnd_system(native, Native(operand));
    case AtomicOp::kOr: return atomicOr_system(native, Native(operand));
    case AtomicOp::kXor: return atomicXor_system(native, Native(operand));
    default: return atomicCAS_system(native, Native(expected), Native(operand));
  }
}

template <class Word>
ANYSHMEM_INLINE bool add_float(Word* at, Word operand, Word& old) {
  if constexpr (sizeof(Word) == 2) {
    asm volatile("atom.relaxed.sys.global.add.noftz.f16 %0, [%1], %2;"
                 : "=h"(old)
                 : "l"(at), "h"(operand)
                 : "memory");
  } else {
    using Float = std::conditional_t<sizeof(Word) == 4, float, double>;
    old = bit_cast<Word>(
        atomicAdd_system(in_global(reinterpret_cast<Float*>(at)), bit_cast<Float>(operand)));
  }
  return true;
}

// NOLINTBEGIN(bugprone-branch-clone): the check takes all asm statements for equal.
/// Acquires and releases. `one_gpu` says that everyone who may be watching runs on this GPU.
ANYSHMEM_INLINE void fence(bool one_gpu) {
  if (one_gpu) {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  } else {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  }
}

/// Also orders earlier stores before later loads.
ANYSHMEM_INLINE void fence_all(bool one_gpu) {
  if (one_gpu) {
    asm volatile("fence.sc.gpu;" ::: "memory");
  } else {
    asm volatile("fence.sc.sys;" ::: "memory");
  }
}
// NOLINTEND(bugprone-branch-clone)

ANYSHMEM_INLINE bool proxy_reaches(const void* pointer) { return __isGlobal(pointer) != 0; }

ANYSHMEM_INLINE std::uint64_t now_ns() {
  std::uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
ANYSHMEM_INLINE std::uint32_t cycles() {
  std::uint32_t count;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(count));
  return count;
}

/// Within one unit, ptxas gives a function registers above all that its callers hold, and spills
/// theirs, in their hot loops, when that exceeds the limit. A function whose address is taken keeps
/// to the calling convention instead: it saves what it needs, and only when it is called.
/// But such a call makes ptxas serialize the matrix instructions of a Triton kernel.
template <class Function>
ANYSHMEM_INLINE void save_own_registers([[maybe_unused]] Function* self) {
#if !defined(ANYSHMEM_DETAIL_BITCODE)
  asm volatile("" ::"l"(self));
#endif
}

ANYSHMEM_INLINE void nap(unsigned ns) { __nanosleep(ns); }
ANYSHMEM_INLINE void exit_thread() { asm volatile("exit;"); }
ANYSHMEM_INLINE void trap() { __trap(); }

ANYSHMEM_INLINE float half_to_float(std::uint16_t half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}
ANYSHMEM_INLINE std::uint16_t float_to_half(float value) {
  std::uint16_t half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}
ANYSHMEM_INLINE std::uint32_t floats_to_bfloats(float low, float high) {
#if __CUDA_ARCH__ >= 800
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return round_to_bfloats(low, high);
#endif
}

}  // namespace anyshmem::detail::device
