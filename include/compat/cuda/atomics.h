// HIP's atomics on CUDA: clang's scoped builtins, and the types that CUDA's own functions lack.
//
// An update is one of CUDA's relaxed atomics between the fences that its order asks for. Orders and
// scopes are constants wherever AMD's compiler makes good code, so the branches on them fold.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../common/bits.h"
#include "../common/memory_scopes.h"

namespace anyshmem::detail::cuda {

using compat::bit_cast;

/// Names T in a parameter without taking part in deducing it.
template <class T>
using Operand = std::enable_if_t<true, T>;

template <class T>
using WordOf = std::conditional_t<sizeof(T) <= 2,
                                  std::conditional_t<sizeof(T) == 1, unsigned char, unsigned short>,
                                  std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;

__device__ __forceinline__ bool acquires(int order) {
  return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

// NOLINTBEGIN(bugprone-branch-clone): the check takes all asm statements for equal.
/// A wave's lanes do not run in lockstep here, so they need the work-group's fence.
__device__ __forceinline__ void fence(int order, int scope) {
#define ANYSHMEM_FENCE(level)                              \
  if (order == __ATOMIC_SEQ_CST) {                         \
    asm volatile("fence.sc." level ";" ::: "memory");      \
  } else {                                                 \
    asm volatile("fence.acq_rel." level ";" ::: "memory"); \
  }
  if (scope == __HIP_MEMORY_SCOPE_SINGLETHREAD) {
    asm volatile("" ::: "memory");
  } else if (scope <= __HIP_MEMORY_SCOPE_WORKGROUP) {
    ANYSHMEM_FENCE("cta")
  } else if (scope == __HIP_MEMORY_SCOPE_AGENT) {
    ANYSHMEM_FENCE("gpu")
  } else {
    ANYSHMEM_FENCE("sys")
  }
#undef ANYSHMEM_FENCE
}

/// It only invalidates a cache, where a fence would also wait for the caller's stores.
template <class Word>
__device__ __forceinline__ Word load_acquire(const volatile Word* at) {
  std::conditional_t<sizeof(Word) == 8, std::uint64_t, std::uint32_t> word;
  if constexpr (sizeof(Word) == 1) {
    asm volatile("ld.acquire.sys.u8 %0, [%1];" : "=r"(word) : "l"(at) : "memory");
  } else if constexpr (sizeof(Word) == 2) {
    asm volatile("ld.acquire.sys.u16 %0, [%1];" : "=r"(word) : "l"(at) : "memory");
  } else if constexpr (sizeof(Word) == 4) {
    asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(word) : "l"(at) : "memory");
  } else {
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(word) : "l"(at) : "memory");
  }
  return static_cast<Word>(word);
}
// NOLINTEND(bugprone-branch-clone)

__device__ __forceinline__ void fence_before(int order, int scope) {
  if (order >= __ATOMIC_RELEASE) fence(order, scope);
}
__device__ __forceinline__ void fence_after(int order, int scope) {
  if (acquires(order)) fence(__ATOMIC_ACQUIRE, scope);
}

/// In PTX, a volatile access is a relaxed one with the system's scope.
template <class T>
__device__ __forceinline__ T atomic_load(const volatile T* address, int order, int scope) {
  const auto* at = reinterpret_cast<const volatile WordOf<T>*>(address);
  fence_before(order, scope);
  if (acquires(order) && scope >= __HIP_MEMORY_SCOPE_AGENT) return bit_cast<T>(load_acquire(at));
  const WordOf<T> word = *at;
  fence_after(order, scope);
  return bit_cast<T>(word);
}

template <class T>
__device__ __forceinline__ void atomic_store(volatile T* address, Operand<T> value, int order,
                                             int scope) {
  fence_before(order, scope);
  *reinterpret_cast<volatile WordOf<T>*>(address) = bit_cast<WordOf<T>>(value);
}

// Calls CUDA's atomic of the given scope.
#define ANYSHMEM_NATIVE(name, ...)                                   \
  (scope <= __HIP_MEMORY_SCOPE_WORKGROUP ? name##_block(__VA_ARGS__) \
   : scope == __HIP_MEMORY_SCOPE_AGENT   ? name(__VA_ARGS__)         \
                                         : name##_system(__VA_ARGS__))

/// Relaxed. A value of one or two bytes is swapped within the word that holds it.
template <class T>
__device__ __forceinline__ T compare_and_swap(volatile T* address, T expected, T value, int scope) {
  using Word = WordOf<T>;
  const auto wanted = bit_cast<Word>(expected);
  if constexpr (sizeof(T) >= 4) {
    auto* at = reinterpret_cast<Word*>(const_cast<T*>(address));
    return bit_cast<T>(ANYSHMEM_NATIVE(atomicCAS, at, wanted, bit_cast<Word>(value)));
  } else {
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    auto* at = reinterpret_cast<volatile unsigned*>(place - place % 4);
    const unsigned shift = place % 4 * 8;
    const unsigned change = static_cast<unsigned>(wanted ^ bit_cast<Word>(value)) << shift;
    unsigned seen = *at;
    while (static_cast<Word>(seen >> shift) == wanted) {
      const unsigned before = seen;
      seen = compare_and_swap(at, before, before ^ change, scope);
      if (seen == before) break;
    }
    return bit_cast<T>(static_cast<Word>(seen >> shift));
  }
}

enum class Update { kExch, kAdd, kSub, kAnd, kOr, kXor, kMin, kMax, kInc, kDec };

template <Update kUpdate, class T>
__device__ __forceinline__ T updated(T old, T value) {
  // Signed sums wrap around.
  using Sum = std::conditional_t<std::is_integral_v<T>, WordOf<T>, T>;
  if constexpr (kUpdate == Update::kAdd) value = static_cast<T>(Sum(old) + Sum(value));
  if constexpr (kUpdate == Update::kSub) value = static_cast<T>(Sum(old) - Sum(value));
  if constexpr (kUpdate == Update::kAnd) value &= old;
  if constexpr (kUpdate == Update::kOr) value |= old;
  if constexpr (kUpdate == Update::kXor) value ^= old;
  if constexpr (kUpdate == Update::kMin) value = value < old ? value : old;
  if constexpr (kUpdate == Update::kMax) value = old < value ? value : old;
  if constexpr (kUpdate == Update::kInc) value = old >= value ? 0 : old + 1;
  if constexpr (kUpdate == Update::kDec) value = old == 0 || old > value ? value : old - 1;
  return value;
}

/// Relaxed. It is one instruction where the GPU has one, and else a loop.
template <Update kUpdate, class T>
__device__ __forceinline__ T update(volatile T* address, T value, int scope) {
  constexpr bool kInteger = std::is_integral_v<T> && sizeof(T) >= 4;
  constexpr bool kSum = kUpdate == Update::kAdd || kUpdate == Update::kSub;
  constexpr bool kOrders = kUpdate == Update::kMin || kUpdate == Update::kMax;
  using Word = WordOf<T>;
  if constexpr ((kInteger && kUpdate < Update::kInc) || (kSum && std::is_floating_point_v<T>) ||
                (kUpdate == Update::kExch && sizeof(T) >= 4)) {
    using Native = std::conditional_t < kSum && !kInteger, T,
          std::conditional_t < kOrders && std::is_signed_v<T>, std::make_signed_t<Word>, Word >>
        ;
    auto* at = reinterpret_cast<Native*>(const_cast<T*>(address));
    auto word = bit_cast<Native>(value);
    if constexpr (kUpdate == Update::kSub) word = -word;
    if constexpr (kSum) word = ANYSHMEM_NATIVE(atomicAdd, at, word);
    if constexpr (kUpdate == Update::kExch) word = ANYSHMEM_NATIVE(atomicExch, at, word);
    if constexpr (kUpdate == Update::kAnd) word = ANYSHMEM_NATIVE(atomicAnd, at, word);
    if constexpr (kUpdate == Update::kOr) word = ANYSHMEM_NATIVE(atomicOr, at, word);
    if constexpr (kUpdate == Update::kXor) word = ANYSHMEM_NATIVE(atomicXor, at, word);
    if constexpr (kUpdate == Update::kMin) word = ANYSHMEM_NATIVE(atomicMin, at, word);
    if constexpr (kUpdate == Update::kMax) word = ANYSHMEM_NATIVE(atomicMax, at, word);
    return bit_cast<T>(word);
  } else {
    T seen = atomic_load(address, __ATOMIC_RELAXED, scope);
    T before;
    do {
      before = seen;
      seen = compare_and_swap(address, before, updated<kUpdate>(before, value), scope);
    } while (bit_cast<Word>(seen) != bit_cast<Word>(before));
    return seen;
  }
}
#undef ANYSHMEM_NATIVE

template <Update kUpdate, class T>
__device__ __forceinline__ T atomic_update(volatile T* address, Operand<T> value, int order,
                                           int scope) {
  fence_before(order, scope);
  const T old = update<kUpdate>(address, value, scope);
  fence_after(order, scope);
  return old;
}

template <class T>
__device__ __forceinline__ bool compare_exchange(volatile T* address, Operand<T>* expected,
                                                 Operand<T> value, int success, int failure,
                                                 int scope) {
  fence_before(failure == __ATOMIC_SEQ_CST ? failure : success, scope);
  const T found = compare_and_swap(address, *expected, value, scope);
  const bool swapped = bit_cast<WordOf<T>>(found) == bit_cast<WordOf<T>>(*expected);
  fence_after(swapped ? success : failure, scope);
  if (!swapped) *expected = found;
  return swapped;
}

}  // namespace anyshmem::detail::cuda

// These are macros, since clang reserves the names on every target.
#define ANYSHMEM_HIP_UPDATE(name) \
  ::anyshmem::detail::cuda::atomic_update<::anyshmem::detail::cuda::Update::name>
#define __hip_atomic_load ::anyshmem::detail::cuda::atomic_load
#define __hip_atomic_store ::anyshmem::detail::cuda::atomic_store
#define __hip_atomic_compare_exchange_strong ::anyshmem::detail::cuda::compare_exchange
#define __hip_atomic_compare_exchange_weak ::anyshmem::detail::cuda::compare_exchange
#define __hip_atomic_exchange ANYSHMEM_HIP_UPDATE(kExch)
#define __hip_atomic_fetch_add ANYSHMEM_HIP_UPDATE(kAdd)
#define __hip_atomic_fetch_sub ANYSHMEM_HIP_UPDATE(kSub)
#define __hip_atomic_fetch_and ANYSHMEM_HIP_UPDATE(kAnd)
#define __hip_atomic_fetch_or ANYSHMEM_HIP_UPDATE(kOr)
#define __hip_atomic_fetch_xor ANYSHMEM_HIP_UPDATE(kXor)
#define __hip_atomic_fetch_min ANYSHMEM_HIP_UPDATE(kMin)
#define __hip_atomic_fetch_max ANYSHMEM_HIP_UPDATE(kMax)

// A pointer to volatile matches worse, so an overload of CUDA's or of the program's always wins.
#define ANYSHMEM_ATOMIC(name, kind, scope)                                                  \
  template <class T>                                                                        \
  __device__ inline T name(volatile T* address, anyshmem::detail::cuda::Operand<T> value) { \
    return ANYSHMEM_HIP_UPDATE(kind)(address, value, __ATOMIC_RELAXED, scope);              \
  }
#define ANYSHMEM_ATOMICS(suffix, scope)                                               \
  ANYSHMEM_ATOMIC(atomicExch##suffix, kExch, scope)                                   \
  ANYSHMEM_ATOMIC(atomicAdd##suffix, kAdd, scope)                                     \
  ANYSHMEM_ATOMIC(atomicSub##suffix, kSub, scope)                                     \
  ANYSHMEM_ATOMIC(atomicAnd##suffix, kAnd, scope)                                     \
  ANYSHMEM_ATOMIC(atomicOr##suffix, kOr, scope)                                       \
  ANYSHMEM_ATOMIC(atomicXor##suffix, kXor, scope)                                     \
  ANYSHMEM_ATOMIC(atomicMin##suffix, kMin, scope)                                     \
  ANYSHMEM_ATOMIC(atomicMax##suffix, kMax, scope)                                     \
  ANYSHMEM_ATOMIC(atomicInc##suffix, kInc, scope)                                     \
  ANYSHMEM_ATOMIC(atomicDec##suffix, kDec, scope)                                     \
  template <class T>                                                                  \
  __device__ inline T atomicCAS##suffix(volatile T* address,                          \
                                        anyshmem::detail::cuda::Operand<T> expected,  \
                                        anyshmem::detail::cuda::Operand<T> value) {   \
    return anyshmem::detail::cuda::compare_and_swap(address, expected, value, scope); \
  }
ANYSHMEM_ATOMICS(, __HIP_MEMORY_SCOPE_AGENT)
ANYSHMEM_ATOMICS(_block, __HIP_MEMORY_SCOPE_WORKGROUP)
ANYSHMEM_ATOMICS(_system, __HIP_MEMORY_SCOPE_SYSTEM)
ANYSHMEM_ATOMIC(unsafeAtomicAdd, kAdd, __HIP_MEMORY_SCOPE_AGENT)
#undef ANYSHMEM_ATOMICS
#undef ANYSHMEM_ATOMIC
