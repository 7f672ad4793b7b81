// The copies between the members of a large collective, and how a caller's threads share them.
#pragma once

#include <anyshmem/detail/coll/tuning.hpp>
#include <anyshmem/detail/path/team.hpp>

namespace anyshmem::detail {

/// An array cut into equal slices. The last ones may be short or empty.
struct Slices {
  std::size_t total;
  std::size_t each;

  /// `count` of them, in multiples of `unit`.
  ANYSHMEM_BOTH static Slices cut(std::size_t total, std::size_t count, std::size_t unit) {
    return {total, ((total + unit - 1) / unit + count - 1) / count * unit};
  }
  ANYSHMEM_BOTH static std::size_t unit_of(const Team& team) {
    return team.n_nodes == 1 ? kSliceInNode : kSliceAcrossNodes;
  }
  /// One for each member.
  ANYSHMEM_BOTH static Slices of(std::size_t total, const Team& team) {
    return cut(total, team.size, unit_of(team));
  }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t offset(int index) const {
    return smaller(total, index * each);
  }
  [[nodiscard]] ANYSHMEM_BOTH std::size_t bytes(int index) const {
    return offset(index + 1) - offset(index);
  }
};

/// One of several that share a task and never wait for each other: a work-group of a grid, a wave
/// or a thread.
struct Participant {
  unsigned index = 0;
  unsigned count = 1;
};

/// The waves of a work-group copy on their own, so that they can address different peers.
template <class G>
using Copier = std::conditional_t<std::is_same_v<G, Workgroup>, Wave, G>;

/// The calling Copier, among those of all the groups.
template <class G>
ANYSHMEM_INLINE Participant copier_of(G group, Participant among_groups) {
  if constexpr (std::is_same_v<G, Workgroup>) {
    const unsigned waves = (group.size() + device::wave_size() - 1) / device::wave_size();
    return {among_groups.index * waves + group.rank() / device::wave_size(),
            among_groups.count * waves};
  } else {
    return among_groups;
  }
}

/// The members in the order in which this one addresses them, ending with itself. At each step
/// every member has a different peer.
ANYSHMEM_INLINE int peer_at(const Team& team, unsigned step) {
  return int((team.rank + 1 + step) % unsigned(team.size));
}

/// Bytes that this member has for another.
struct Piece {
  int rank;
  std::byte* to;  ///< Symmetric.
  const std::byte* from;
  std::size_t bytes;
};

/// The ends of a copy between mapped addresses.
struct PiecePlaces {
  std::byte* to;
  const std::byte* from;  ///< Null if there is no such piece.
};

/// What one copier takes of the piece at some step. A piece too short for all of them goes to
/// copiers that are evenly spaced, and the next piece to their neighbours.
ANYSHMEM_INLINE Piece part_of(const Piece& piece, unsigned step, Participant copier) {
  const std::size_t tiles = (piece.bytes + kTileBytes - 1) / kTileBytes;
  const auto start = [&](unsigned turn) {
    return smaller(piece.bytes, (turn * tiles + copier.count - 1) / copier.count * kTileBytes);
  };
  const unsigned turn = (copier.index + copier.count - step % copier.count) % copier.count;
  const std::size_t at = start(turn);
  return {piece.rank, piece.to + at, piece.from + at, start(turn + 1) - at};
}

/// Pushes `piece_at(0..count)`. Every copier goes round all the pieces, but each starts with
/// another, so several links are busy at once however unequal the pieces are.
template <class G, class PieceAt>
ANYSHMEM_INLINE void push_all(G group, Call call, const Team& team, Participant participant,
                              int count, PieceAt piece_at) {
  const Participant copier = copier_of(group, participant);
  // Across nodes, the first copier begins with an extra pass (k < 0), in which it gives the proxy
  // the pieces for unmapped members, undivided.
  ANYSHMEM_NO_UNROLL
  for (int k = copier.index == 0 && team.n_nodes > 1 ? -count : 0; k < count; ++k) {
    const unsigned step = (copier.index + count + k) % count;
    Piece piece = piece_at(step);
    if (piece.bytes == 0 || (piece.rank == team.rank && piece.to == piece.from)) continue;
    const bool mapped = is_mapped(team, piece.rank);
    if (mapped == (k < 0)) continue;
    if (mapped) piece = part_of(piece, step, copier);
    if (piece.bytes != 0) {
      push(Copier<G>{}, call, team, piece.rank, piece.to, piece.from, piece.bytes);
    }
  }
}

}  // namespace anyshmem::detail
