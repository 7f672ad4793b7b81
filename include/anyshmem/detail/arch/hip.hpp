// Primitives of AMD GPUs. tests/isa holds their instructions to LLVM's AMDGPU memory model.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/detail/arch/gpu.hpp>

// These have several L2 caches, and name the scope of an access with the bits sc0 and sc1.
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__) || \
    defined(__gfx9_4_generic__)
#define ANYSHMEM_DETAIL_CDNA3
#endif

namespace anyshmem::detail::device {

/// The compiler learns the size only late, so this tells it at least that it is a power of two.
ANYSHMEM_INLINE unsigned wave_size() { return warpSize == 64 ? 64 : 32; }

/// A fence waits only for the stores of its own wave, and a bare barrier for none. So each wave
/// completes its stores here, and one thread's fence can then release those of the whole group.
ANYSHMEM_INLINE void sync_group() {
#if defined(ANYSHMEM_DETAIL_CDNA3)
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");  // The fence below would also write L2 back.
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
#endif
  __syncthreads();
}

/// Lanes run in step, so only the compiler and the memory system need telling.
ANYSHMEM_INLINE void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
ANYSHMEM_INLINE bool sync_part(unsigned /*part*/, unsigned /*threads*/) { return false; }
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
ANYSHMEM_INLINE void load_pair(const std::uint64_t* from, std::uint64_t (&words)[2]) {
  words[0] = load_relaxed(from);
  words[1] = load_relaxed(from + 1);
}

/// In halves: the compiler has no atomic load of 16 bytes, and waits for each volatile one.
ANYSHMEM_INLINE Vector load_fresh(const Vector* from) {
  const auto* at = reinterpret_cast<const std::uint64_t*>(from);
  const std::uint64_t halves[] = {load_relaxed(at), load_relaxed(at + 1)};
  return bit_cast<Vector>(halves);
}

// The bits of a load at system scope.
#if defined(ANYSHMEM_DETAIL_CDNA3)
#define ANYSHMEM_FRESH "sc0 sc1"
#elif defined(__gfx908__) || defined(__gfx90a__) || defined(__GFX11__)
#define ANYSHMEM_FRESH "glc"
#endif

/// The compiler does not know that loads in assembly are pending, and could move their registers.
/// So they are in one statement with the wait for them.
template <unsigned kStride, class Item, unsigned kCount>
ANYSHMEM_INLINE bool load_fresh_batch([[maybe_unused]] Item (&items)[kCount],
                                      [[maybe_unused]] const Vector* from) {
#if defined(ANYSHMEM_FRESH)
  if constexpr (sizeof items == 8 * sizeof(Vector)) {
    using Native = std::uint32_t __attribute__((ext_vector_type(4)));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an item may be one vector.
    constexpr unsigned kWidth = sizeof(Item) / sizeof(Vector);
    Native v[8];
    // Vector k is number k % kWidth of item k / kWidth.
#define ANYSHMEM_LOAD(k) \
  "flat_load_dwordx4 %" #k ", %8 offset:(" #k "/%9*%10+" #k "%%%9)*16 " ANYSHMEM_FRESH "\n"
    asm volatile(ANYSHMEM_LOAD(0) ANYSHMEM_LOAD(1) ANYSHMEM_LOAD(2) ANYSHMEM_LOAD(3)  //
                 ANYSHMEM_LOAD(4) ANYSHMEM_LOAD(5) ANYSHMEM_LOAD(6) ANYSHMEM_LOAD(7)  //
                 "s_waitcnt vmcnt(0) lgkmcnt(0)"
                 : "=&v"(v[0]), "=&v"(v[1]), "=&v"(v[2]), "=&v"(v[3]), "=&v"(v[4]), "=&v"(v[5]),
                   "=&v"(v[6]), "=&v"(v[7])
                 : "v"(from), "n"(kWidth), "n"(kStride)
                 : "memory");
#undef ANYSHMEM_LOAD
    __builtin_memcpy(items, v, sizeof v);
    return true;
  }
#endif
  return false;
}
#undef ANYSHMEM_FRESH

/// Relaxed, but for kFetch, which acquires because programs poll with it.
template <class Word>
ANYSHMEM_INLINE Word atomic(AtomicOp op, Word* at, Word operand, Word expected = 0) {
  const auto compare_swap = [&](Word desired) {
    return __atomic_compare_exchange_n(at, &expected, desired, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
  };
  switch (op) {
    case AtomicOp::kFetch: return load_acquire(at);
    case AtomicOp::kSet: store_relaxed(at, operand); return 0;
    case AtomicOp::kSwap: return __atomic_exchange_n(at, operand, __ATOMIC_RELAXED);
    case AtomicOp::kCompareSwap: compare_swap(operand); return expected;
    case AtomicOp::kAdd:
      // Before version 19, LLVM turns the addition of a known zero into an or.
      if (__builtin_constant_p(operand) && operand == 0) asm("" : "+v"(operand));
      return __atomic_fetch_add(at, operand, __ATOMIC_RELAXED);
    default:  // PCIe has no and, or and xor.
      expected = load_relaxed(at);
      while (!compare_swap(op == AtomicOp::kAnd  ? expected & operand
                           : op == AtomicOp::kOr ? expected | operand
                                                 : expected ^ operand)) {
      }
      return expected;
  }
}

/// AMD's own additions of floats do nothing to fine-grained memory.
template <class Word>
ANYSHMEM_INLINE bool add_float(Word* /*at*/, Word /*operand*/, Word& /*old*/) {
  return false;
}

/// The memory model follows a write-back of L2 with a wait. LLVM drops that wait when no load or
/// store is pending, and a signal could then overtake its data.
ANYSHMEM_INLINE void await_write_back() {
#if defined(__gfx90a__) || defined(ANYSHMEM_DETAIL_CDNA3)
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#else
  asm volatile("" ::: "memory");
#endif
}

/// Acquires and releases. `one_gpu` says that everyone who may be watching runs on this GPU.
ANYSHMEM_INLINE void fence(bool one_gpu) {
  if (one_gpu) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    await_write_back();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
    await_write_back();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
  }
}

/// Also orders earlier stores before later loads. The memory model gives both fences the same
/// instructions, and the compiler moves no access across the assembly in the middle.
ANYSHMEM_INLINE void fence_all(bool one_gpu) { fence(one_gpu); }

template <class T>
ANYSHMEM_INLINE T* in_global(T* pointer) {
  return pointer;
}

ANYSHMEM_INLINE bool proxy_reaches(const void* pointer) {
  const auto* flat = (const __attribute__((address_space(0))) void*)pointer;
  return !__builtin_amdgcn_is_shared(flat) && !__builtin_amdgcn_is_private(flat);
}

/// The constant-rate counter runs at 25 MHz up to gfx90a, and at 100 MHz on gfx942 and on RDNA.
ANYSHMEM_INLINE std::uint64_t now_ns() {
#if defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__)
  return __builtin_amdgcn_s_memrealtime() * 40;
#else
  return wall_clock64() * 10;
#endif
}
ANYSHMEM_INLINE std::uint32_t cycles() { return std::uint32_t(clock64()); }

/// Every function does. But LLVM 19 and 20 split a function's registers evenly between vector ones
/// and accumulators, while a kernel that names no accumulator takes them all as vector ones. The
/// two together can exceed what a work-group of 1024 has. Naming one here gives callers the split.
template <class Function>
ANYSHMEM_INLINE void save_own_registers(Function* /*self*/) {
#if (defined(__gfx90a__) || defined(ANYSHMEM_DETAIL_CDNA3)) && __clang_major__ < 21
  asm volatile("" ::: "a0");
#endif
}

ANYSHMEM_INLINE void nap(unsigned ns) {
  for (unsigned slept = 0; slept < ns; slept += 128) __builtin_amdgcn_s_sleep(3);
}
ANYSHMEM_INLINE void exit_thread() { asm volatile("s_endpgm"); }
ANYSHMEM_INLINE void trap() { __builtin_trap(); }

ANYSHMEM_INLINE float half_to_float(std::uint16_t half) { return bit_cast<_Float16>(half); }
ANYSHMEM_INLINE std::uint16_t float_to_half(float value) {
  return bit_cast<std::uint16_t>(_Float16(value));
}
ANYSHMEM_INLINE std::uint32_t floats_to_bfloats(float low, float high) {
  return round_to_bfloats(low, high);
}

}  // namespace anyshmem::detail::device
