// What the members of a team must agree on in a collective call.
#pragma once

#include <anyshmem/core/check.hpp>

namespace anyshmem::detail {

enum class Collective : std::uint8_t {
  kSync,
  kBarrier,
  kBroadcast,
  kAlltoall,
  kAlltoalls,
  kAlltoallv,
  kFcollect,
  kCollect,
  kReduce,
  kReduceScatter,
  kInclusiveScan,
  kExclusiveScan,
  kMalloc,
  kRealloc,
  kFree,
  kSplit,
  kFinalize,
};

/// It opens every message.
struct Signature {
  Collective kind;
  std::uint32_t detail = 0;  ///< 24 bits: a root, or an operation and an element size.
  std::uint64_t size = 0;

  static constexpr std::uint32_t kSizeFollows = 0x80;
  [[nodiscard]] ANYSHMEM_BOTH std::uint32_t header() const {
    return std::uint32_t(kind) | detail << 8;
  }
};

// Checked code compares signatures. So do the library's own kernels: the host has checked their
// arguments, but not against the other PEs'.
#if defined(ANYSHMEM_DETAIL_COMPARE)
inline constexpr bool kCompared = true;
#else
inline constexpr bool kCompared = kChecked;
#endif

}  // namespace anyshmem::detail
