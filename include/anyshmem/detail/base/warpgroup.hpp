// The group of 128 neighbouring threads, which NVIDIA's matrix instructions work in.
#pragma once

#include <anyshmem/detail/base/spin.hpp>

namespace anyshmem::detail {

/// It has the members of Wave and Workgroup.
class Warpgroup {
 public:
  ANYSHMEM_BOTH static unsigned rank() { return device::thread_rank() % kThreads; }
  /// The last one of a work-group may be short.
  ANYSHMEM_BOTH static unsigned size() {
    return smaller(unsigned{kThreads}, device::group_size() - index() * kThreads);
  }
  ANYSHMEM_BOTH static void sync() {
    if (!device::sync_part(index(), size())) shake_hands();
  }
  ANYSHMEM_BOTH static std::uint64_t broadcast(std::uint64_t value) {
    if (rank() == 0) shared().passed = value;
    sync();
    value = shared().passed;
    sync();
    return value;
  }
  ANYSHMEM_BOTH static bool agrees(std::uint64_t fingerprint) {
    const bool differs = broadcast(fingerprint) != fingerprint;
    if (differs) shared().passed = fingerprint;
    sync();
    const bool agreed = !differs && shared().passed == fingerprint;
    sync();
    return agreed;
  }

 private:
  static constexpr unsigned kThreads = 128;
  struct Shared {
    std::uint64_t passed;
    std::uint64_t turns[kThreads / 32];  ///< Only its own wave writes each.
  };

  ANYSHMEM_BOTH static unsigned index() { return device::thread_rank() / kThreads; }
  ANYSHMEM_BOTH static volatile Shared& shared() {
    return device::group_memory<Shared[1024 / kThreads]>()[index()];
  }

  /// A barrier in memory that nobody has initialized. Each wave shows the successor of the first
  /// wave's word, and the first takes that value last. Leftover bytes match once in 2^64 times.
  ANYSHMEM_OUTLINE static void shake_hands() {
    device::fence(false);
    Wave::sync();
    if (Wave::rank() == 0) {
      volatile std::uint64_t* turns = shared().turns;
      const std::uint64_t next = turns[0] * 0x9e3779b97f4a7c15 + 1;
      const auto await = [&](unsigned wave) {
        spin(
            {"the barrier of a warpgroup"}, [&] { return turns[wave] == next; },
            [] { return ErrorRecord{Cause::kWarpgroupStalled}; });
      };
      const unsigned own = rank() / device::wave_size();
      for (unsigned wave = 1; own == 0 && wave * device::wave_size() < size(); ++wave) await(wave);
      turns[own] = next;
      await(0);
    }
    Wave::sync();
    device::fence(false);
  }
};

template <>
inline constexpr unsigned kGroupCode<Warpgroup> = 2;

}  // namespace anyshmem::detail
