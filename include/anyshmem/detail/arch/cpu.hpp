// Primitives of the cpu device, and of host threads beside any device. Every access acquires or
// releases: that is free on x86, and lets a thread sanitizer, which ignores fences, follow along.
#pragma once

#include <anyshmem/abi/cpu_kernel.hpp>
#include <anyshmem/detail/arch/builtin_atomic.hpp>
#include <anyshmem/detail/arch/word.hpp>

#include <ctime>

namespace anyshmem::detail::device {

inline constexpr bool kIsGpu = false;

ANYSHMEM_INLINE unsigned thread_rank() { return cpu::thread_rank(); }
ANYSHMEM_INLINE unsigned group_size() { return cpu::group_size(); }
ANYSHMEM_INLINE std::uint64_t group_rank() { return cpu::group_rank(); }
ANYSHMEM_INLINE std::uint64_t group_count() { return cpu::group_count(); }
ANYSHMEM_INLINE unsigned wave_size() { return cpu::wave_size(); }

ANYSHMEM_INLINE void sync_group() { cpu::sync_group(); }
ANYSHMEM_INLINE bool sync_part(unsigned /*part*/, unsigned /*threads*/) { return false; }
ANYSHMEM_INLINE void sync_wave() { cpu::sync_wave(); }
ANYSHMEM_INLINE std::uint64_t wave_broadcast(std::uint64_t value) {
  return cpu::wave_broadcast(value, 0);
}
ANYSHMEM_INLINE std::uint64_t group_broadcast(std::uint64_t value) {
  static thread_local std::uint64_t passed;  // A work-group has an OS thread to itself.
  if (thread_rank() == 0) passed = value;
  sync_group();
  value = passed;
  sync_group();
  return value;
}
template <class T>
ANYSHMEM_INLINE T& group_memory() {
  static thread_local T variable;
  return variable;
}
ANYSHMEM_INLINE bool group_agrees(std::uint64_t fingerprint) {
  return cpu::agree(cpu::Scope::kGroup, fingerprint);
}
ANYSHMEM_INLINE bool wave_agrees(std::uint64_t fingerprint, unsigned /*lanes*/) {
  return cpu::agree(cpu::Scope::kWave, fingerprint);
}

/// On a GPU, a local variable has the same address in every thread. Here it does not.
ANYSHMEM_INLINE std::uintptr_t common_address(const void* pointer) {
  return cpu::on_own_stack(pointer) ? 0 : address_of(pointer);
}

/// Between two tries of a wait.
ANYSHMEM_INLINE void relax() { cpu::yield(); }

template <class Word>
ANYSHMEM_INLINE Word load_acquire(const Word* from) {
  return __atomic_load_n(from, __ATOMIC_ACQUIRE);
}
template <class Word>
ANYSHMEM_INLINE Word load_relaxed(const Word* from) {
  return load_acquire(from);
}
template <class Word>
ANYSHMEM_INLINE void store_relaxed(Word* to, Word word) {
  __atomic_store_n(to, word, __ATOMIC_RELEASE);
}
ANYSHMEM_INLINE void store_pair(std::uint64_t* to, std::uint64_t first, std::uint64_t second) {
  store_relaxed(to, first);
  store_relaxed(to + 1, second);
}
ANYSHMEM_INLINE void load_pair(const std::uint64_t* from, std::uint64_t (&words)[2]) {
  words[0] = load_relaxed(from);
  words[1] = load_relaxed(from + 1);
}
ANYSHMEM_INLINE Vector load_fresh(const Vector* from) { return load_plain<Vector>(from); }

template <unsigned kStride, class Item, unsigned kCount>
ANYSHMEM_INLINE bool load_fresh_batch(Item (&/*items*/)[kCount], const Vector* /*from*/) {
  return false;
}

template <class Word>
ANYSHMEM_INLINE Word atomic(AtomicOp op, Word* at, Word operand, Word expected = 0) {
  const Word old = builtin_atomic(op, at, operand, expected);
  cpu::yield();  // The caller may be looping on what another thread of its work-group will do.
  return old;
}

template <class Word>
ANYSHMEM_INLINE bool add_float(Word* /*at*/, Word /*operand*/, Word& /*old*/) {
  return false;
}

ANYSHMEM_INLINE void fence(bool /*one_gpu*/) {
  __atomic_thread_fence(__ATOMIC_ACQ_REL);
  cpu::yield();
}
ANYSHMEM_INLINE void fence_all(bool /*one_gpu*/) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  cpu::yield();
}

template <class T>
ANYSHMEM_INLINE T* in_global(T* pointer) {
  return pointer;
}

template <class Function>
ANYSHMEM_INLINE void save_own_registers(Function* /*self*/) {}

ANYSHMEM_INLINE bool proxy_reaches(const void* /*pointer*/) { return true; }

ANYSHMEM_INLINE void exit_thread() { cpu::exit_thread(); }

ANYSHMEM_INLINE std::uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);  // Cannot fail for this clock.
  return std::uint64_t(time.tv_sec) * 1'000'000'000 + std::uint64_t(time.tv_nsec);
}
ANYSHMEM_INLINE std::uint32_t cycles() { return std::uint32_t(now_ns()); }

/// Moving the fields into a float's leaves the value 2^112 too small, subnormals included.
ANYSHMEM_INLINE float half_to_float(std::uint16_t half) {
  const std::uint32_t fields = std::uint32_t(half & 0x7fffU) << 13;
  const float magnitude = fields >= 0x7c00U << 13 ? bit_cast<float>(fields | 0x7f800000U)
                                                  : bit_cast<float>(fields) * 0x1p112F;
  return (half & 0x8000U) != 0 ? -magnitude : magnitude;
}

/// Rounds to nearest, ties to even.
ANYSHMEM_INLINE std::uint16_t float_to_half(float value) {
  const auto bits = bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = bits >> 16 & 0x8000U;
  const std::uint32_t magnitude = bits & 0x7fffffffU;
  if (magnitude > 0x7f800000U) return sign | 0x7e00U;
  if (bit_cast<float>(magnitude) >= 0x1p16F) return sign | 0x7c00U;
  if (bit_cast<float>(magnitude) < 0x1p-14F) {
    // Just above 0.5, floats are as far apart as subnormal halves, so the sum does the rounding.
    return sign | (bit_cast<std::uint32_t>(bit_cast<float>(magnitude) + 0.5F) & 0x7ffU);
  }
  return sign | (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1)) >> 13;
}
ANYSHMEM_INLINE std::uint32_t floats_to_bfloats(float low, float high) {
  return round_to_bfloats(low, high);
}

}  // namespace anyshmem::detail::device
