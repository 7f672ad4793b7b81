// The arguments of collectives, and the signature by which the members compare them.
#pragma once

#include <anyshmem/abi/arguments.hpp>

namespace anyshmem::detail {

enum class Collective : std::uint8_t {
  kSync = 0,
  kBarrier = 1,
  kBroadcast = 2,
  kAlltoall = 3,
  kAlltoalls = 4,
  kAlltoallv = 5,
  kFcollect = 6,
  kCollect = 7,
  kReduce = 8,
  kReduceScatter = 9,
  kInclusiveScan = 10,
  kExclusiveScan = 11,
  kMalloc = 12,
  kRealloc = 13,
  kFree = 14,
  kSplit = 15,
  kFinalize = 16,
  kSplit2d = 17,
  kMakeTeam = 18,
  kRegister = 19,
  kUnregister = 20,
  kTileBroadcast = 21,
  kTileAllgather = 22,
  kTileReduce = 23,
  kPrepare = 24,
  kOnChannels = 25,
};

/// What the members must agree on. It is the header of every message of a round.
struct Signature {
  Collective kind;
  std::uint32_t detail = 0;  ///< 24 bits: a root, or an operation and an element size.
  std::uint64_t size = 0;

  static constexpr std::uint32_t kSizeFollows = 0x80;
  /// A tile's `size` has its bytes below this bit, and from it on a digest of its shape.
  static constexpr unsigned kShapeShift = 48;
  [[nodiscard]] ANYSHMEM_BOTH std::uint32_t header() const {
    return std::uint32_t(kind) | detail << 8;
  }
};

enum class Reduction : std::uint8_t {
  kSum = 0,
  kMax = 1,
  kMin = 2,
  kProd = 3,
  kAnd = 4,
  kOr = 5,
  kXor = 6
};

// Stand-ins for the vendors' 16-bit floats, whose headers take a second to compile. Exported,
// since a template's instance is no more visible than its arguments.
struct ANYSHMEM_EXPORT Half {
  std::uint16_t bits;
};
struct ANYSHMEM_EXPORT Bfloat16 {
  std::uint16_t bits;
};

struct CopyCollective {
  Collective kind;
  void* dest;
  const void* source;
  std::size_t bytes;  ///< From each sender to each receiver.
  int root = 0;
  bool spares_root = false;  ///< An active set's broadcast leaves the root's `dest` alone.

  [[nodiscard]] ANYSHMEM_BOTH bool is_broadcast() const { return kind == Collective::kBroadcast; }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t source_bytes(std::size_t size) const {
    return kind == Collective::kAlltoall ? bytes_of(bytes, size) : bytes;
  }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t dest_bytes(std::size_t size) const {
    return is_broadcast() ? bytes : bytes_of(bytes, size);
  }
  [[nodiscard]] ANYSHMEM_BOTH const std::byte* source_for(std::size_t receiver) const {
    return static_cast<const std::byte*>(source) +
           (kind == Collective::kAlltoall ? receiver * bytes : 0);
  }
  [[nodiscard]] ANYSHMEM_BOTH std::byte* dest_for(std::size_t sender) const {
    return static_cast<std::byte*>(dest) + (is_broadcast() ? 0 : sender * bytes);
  }
  [[nodiscard]] ANYSHMEM_BOTH bool writes_dest(int rank) const {
    return !spares_root || rank != root;
  }
  [[nodiscard]] ANYSHMEM_BOTH Signature signature() const {
    return {kind, std::uint32_t(root), bytes};
  }
};

/// One side of the exchange: a count and an offset for each member, in elements.
struct VectorArgs {
  const void* data;
  const std::size_t* counts;
  const std::size_t* offsets;

  [[nodiscard]] ANYSHMEM_BOTH std::size_t total(int members) const {
    std::size_t sum = 0;
    for (int rank = 0; rank < members; ++rank) sum += counts[rank];
    return sum;
  }
  [[nodiscard]] ANYSHMEM_BOTH std::byte* part(int rank, std::size_t element) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(data) +
                                        offsets[rank] * element);
  }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t bytes(int rank, std::size_t element) const {
    return bytes_of(counts[rank], element);
  }
};

template <class T>
struct Reduce {
  Collective kind;
  Reduction op;
  T* dest;
  const T* source;
  std::size_t count;  ///< Of `dest`.

  [[nodiscard]] ANYSHMEM_BOTH bool scatters() const { return kind == Collective::kReduceScatter; }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t bytes() const { return bytes_of(count, sizeof(T)); }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t source_bytes(std::size_t size) const {
    return scatters() ? bytes_of(bytes(), size) : bytes();
  }
  [[nodiscard]] ANYSHMEM_BOTH const T* source_for(std::size_t receiver) const {
    return source + (scatters() ? receiver * count : 0);
  }
  /// `dest` is the source, or in a reduce-scatter one member's part of it.
  [[nodiscard]] ANYSHMEM_BOTH bool is_in_place(std::size_t size) const {
    const std::size_t offset =
        reinterpret_cast<std::uintptr_t>(dest) - reinterpret_cast<std::uintptr_t>(source);
    return offset < source_bytes(size) && (offset == 0 || offset % bytes() == 0);
  }
  [[nodiscard]] ANYSHMEM_BOTH Signature signature() const {
    return {kind, std::uint32_t(op) | std::uint32_t(sizeof(T)) << 8, count};
  }
};

}  // namespace anyshmem::detail
