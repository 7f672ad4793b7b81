// The record of a team, which the library fills in and the collectives work on.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <anyshmem/abi/handles.hpp>
#include <cstddef>

namespace anyshmem::detail {

/// A peer offset, added to an address in our window, gives the same place in a peer's. This value
/// says that the peer is not mapped.
inline constexpr std::int64_t kUnmapped = 1;

/// A place in some PE, ready for either path.
struct Target {
  std::byte* direct;     ///< Null if only the proxy can reach it.
  std::uint64_t offset;  ///< For the proxy.
  int pe;                ///< In the world.

  ANYSHMEM_BOTH Target operator+(std::uint64_t bytes) const {
    return {direct != nullptr ? direct + bytes : nullptr, offset + bytes, pe};
  }
};

struct Job;

struct Member {
  Target record;             ///< The member's own Team.
  std::int64_t peer_offset;  ///< To its heap, or kUnmapped.
};

/// A team, as one member sees it. Each member keeps two, so that collectives of the host and of
/// kernels can overlap. The tables behind it lie at the same offsets for every member.
struct alignas(256) Team {
  std::uint32_t epoch;  ///< Of the next round. Every collective is one or more rounds.
  int size;
  int rank;
  int n_nodes;  ///< A node is a set of PEs that map each other's memory.
  std::uint32_t slot_words;
  std::uint32_t inbox_at;
  std::uint32_t entered;  ///< The last round begun across nodes. Read only to explain a stall.
  int node;
  int local_rank;
  std::uint32_t directory_at;
  std::uint32_t scratch_at;
  std::uint32_t scratch_bytes;
  std::uint32_t in_use;  ///< Whether a caller in checked code is inside a collective.
  bool shares_gpu;       ///< The members form one node, and their heaps lie in one GPU's memory.
  std::uint16_t stage_bytes;  ///< Of each of the two stages for each sender, behind the scratch.
  TeamHandle handle;          ///< kInvalid once destroyed.
  const Job* job;
  std::uint32_t peer_offsets_at;
  std::uint32_t finished;     ///< How many of the calls that were queued on streams have ended.
  std::uint64_t next_set;     ///< In the world's host record: where the list of active sets starts.
  std::uint64_t timeout_ns;   ///< Of its rounds; 0 leaves it to the job.
  std::uint32_t groups_done;  ///< Of a grid that makes the rounds around its own copies.

  template <class T>
  ANYSHMEM_BOTH T* at(std::uint64_t offset) const {
    // By pointer arithmetic, which keeps what the compiler knows of the address space.
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(const_cast<Team*>(this)) + offset);
  }
  [[nodiscard]] ANYSHMEM_BOTH Member* members() const { return at<Member>(sizeof(Team)); }
  /// The offset of a word of the inbox. A member passes its own copies of the two fields.
  ANYSHMEM_BOTH static unsigned word_at(unsigned inbox_at, unsigned slot_words, std::uint32_t epoch,
                                        unsigned slot, unsigned word) {
    return inbox_at + ((slot * 2 + epoch % 2) * slot_words + word) * 8;
  }
  /// All ranks, ordered by node.
  [[nodiscard]] ANYSHMEM_BOTH int* by_node() const {
    return at<int>(sizeof(Team) + size * sizeof(Member));
  }
  /// Where each node starts in by_node(), and then where the last one ends.
  [[nodiscard]] ANYSHMEM_BOTH int* node_start() const { return by_node() + size; }
  [[nodiscard]] ANYSHMEM_BOTH int node_size(int n) const {
    return node_start()[n + 1] - node_start()[n];
  }
  [[nodiscard]] ANYSHMEM_BOTH int rank_in(int n, int local) const {
    return by_node()[node_start()[n] + local];
  }
  /// To the heaps of this node's members, in their order.
  [[nodiscard]] ANYSHMEM_BOTH const std::int64_t* node_offsets() const {
    return at<std::int64_t>(peer_offsets_at);
  }
  /// The table for this follows node_start().
  [[nodiscard]] ANYSHMEM_BOTH int node_of(int member) const {
    return node_start()[n_nodes + 1 + member];
  }

  /// Whether a member of this node has begun a round. Within one node, its header in our inbox
  /// shows that. `load` reads a word that peers write.
  template <class Load>
  [[nodiscard]] ANYSHMEM_INLINE bool has_arrived(int member, std::uint32_t round, Load load) const {
    if (n_nodes == 1) {
      const unsigned header = word_at(inbox_at, slot_words, round, member, 0);
      return load(at<std::uint64_t>(header)) >> 32 == round;
    }
    const auto* theirs = reinterpret_cast<const Team*>(members()[member].record.direct);
    return std::int32_t(load(&theirs->entered) - round) >= 0;
  }
};

}  // namespace anyshmem::detail
