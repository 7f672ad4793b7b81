// The callers that act together. Every operation is written once, as a template over these.
#pragma once

#include <anyshmem/abi/entry_points.hpp>
#include <anyshmem/detail/arch/arch.hpp>

namespace anyshmem::detail {

/// One thread of a kernel, perhaps in divergent code.
struct Thread {
  ANYSHMEM_BOTH static unsigned rank() { return 0; }
  ANYSHMEM_BOTH static unsigned size() { return 1; }
  ANYSHMEM_BOTH static void sync() {}
  /// The value that rank 0 passed.
  ANYSHMEM_BOTH static std::uint64_t broadcast(std::uint64_t value) { return value; }
  /// A sync that also tells whether all came, with one fingerprint.
  ANYSHMEM_BOTH static bool agrees(std::uint64_t /*fingerprint*/) { return true; }
};

struct Wave {
  ANYSHMEM_BOTH static unsigned rank() { return device::thread_rank() % device::wave_size(); }
  /// The last wave of a work-group may be short.
  ANYSHMEM_BOTH static unsigned size() {
    return smaller(device::wave_size(), device::group_size() - (device::thread_rank() - rank()));
  }
  ANYSHMEM_BOTH static void sync() { device::sync_wave(); }
  ANYSHMEM_BOTH static std::uint64_t broadcast(std::uint64_t value) {
    return device::wave_broadcast(value);
  }
  ANYSHMEM_BOTH static bool agrees(std::uint64_t fingerprint) {
    return device::wave_agrees(fingerprint, size());
  }
};

struct Workgroup {
  ANYSHMEM_BOTH static unsigned rank() { return device::thread_rank(); }
  ANYSHMEM_BOTH static unsigned size() { return device::group_size(); }
  ANYSHMEM_BOTH static void sync() { device::sync_group(); }
  ANYSHMEM_BOTH static std::uint64_t broadcast(std::uint64_t value) {
    return device::group_broadcast(value);
  }
  ANYSHMEM_BOTH static bool agrees(std::uint64_t fingerprint) {
    return device::group_agrees(fingerprint);
  }
};

/// What a report calls a group.
template <class G>
inline constexpr unsigned kGroupCode = std::is_same_v<G, Wave> ? 1 : 0;

/// A whole launch. It can share out a copy but not synchronize: the end of the kernel does that.
struct Grid {
  ANYSHMEM_BOTH static unsigned rank() {
    return unsigned(device::group_rank()) * device::group_size() + device::thread_rank();
  }
  ANYSHMEM_BOTH static unsigned size() {
    return unsigned(device::group_count()) * device::group_size();
  }
};

/// Whoever calls a function without `_wave` or `_wg`. The cpu device's kernels call the library
/// too, which tells them from host threads.
using Caller = std::conditional_t<device::kIsGpu, Thread, Library>;

}  // namespace anyshmem::detail
