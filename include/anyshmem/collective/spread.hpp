// The collectives that only move data: broadcast, fcollect and alltoall.
//
// Small ones are a single round. Large ones copy between synchronizations, so no array is touched
// before its owner has entered, nor after it has left. Within one GPU's memory each member pulls
// what it needs; elsewhere the data moves by stores.
#pragma once

#include <anyshmem/collective/phases.hpp>

namespace anyshmem::detail {

struct Spread {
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

/// A copy within this PE, off the fast path.
template <class G>
ANYSHMEM_INLINE void copy_here(const Rounds<G>& rounds, void* to, const void* from,
                               std::size_t bytes) {
  pull(rounds.group, rounds.call, rounds.team, rounds.rank, to, from, bytes);
}

/// The middle of a large collective within one GPU's memory, where loads cost no more than stores
/// and the cache serves all the readers of one source.
template <class G>
ANYSHMEM_INLINE void pull_all(G group, Call call, const Team& team, const Spread& spread) {
  const int rank = team.rank;
  const int size = team.size;
  const int senders = !spread.is_broadcast() ? size : spread.writes_dest(rank) ? 1 : 0;
  ANYSHMEM_NO_UNROLL
  for (int k = 0; k < senders; ++k) {
    const int sender = spread.is_broadcast() ? spread.root : (rank + k) % size;
    if (sender == rank && spread.dest_for(sender) == spread.source_for(rank)) continue;
    pull(group, call, team, sender, spread.dest_for(sender), spread.source_for(rank), spread.bytes);
  }
}

/// The phases of any other large one.
ANYSHMEM_INLINE PhasePlan plan_of(const Team& team, const Spread& spread) {
  PhasePlan plan{static_cast<std::byte*>(spread.dest),
                 static_cast<const std::byte*>(spread.source),
                 {spread.dest_bytes(team.size), spread.bytes}};
  if (spread.kind == Collective::kAlltoall) {
    plan.add(Phase::kExchange);
  } else if (spread.kind == Collective::kFcollect) {
    plan.source_is_slice = true;
    plan.add_gather(team);
  } else {
    plan.root = spread.root;
    plan.spares_root = spread.spares_root;
    if (team.size <= 2 || spread.bytes * (team.size - 1) <= kFromRootBytes) {
      plan.add(Phase::kFromRoot);
    } else {
      // With no slice of its own, the root sends each byte once.
      plan.slices = Slices::cut(spread.bytes, team.size - 1, Slices::unit_of(team));
      plan.add(Phase::kScatter);
      plan.add_gather(team);
    }
  }
  return plan;
}

/// Up to 4 bytes at any address.
ANYSHMEM_INLINE std::uint32_t load_piece(const std::byte* from, unsigned bytes) {
  if (bytes >= 4 && address_of(from) % 4 == 0) return load_plain<std::uint32_t>(from);
  std::uint32_t piece = 0;
  for (unsigned k = 0; k < 4 && k < bytes; ++k) piece |= std::uint32_t(from[k]) << 8 * k;
  return piece;
}

ANYSHMEM_INLINE void store_piece(std::byte* to, std::uint32_t piece, unsigned bytes) {
  if (bytes >= 4 && address_of(to) % 4 == 0) return store_plain(to, piece);
  for (unsigned k = 0; k < 4 && k < bytes; ++k) to[k] = std::byte(piece >> 8 * k);
}

template <class G>
ANYSHMEM_INLINE void spread_small_in_node(Rounds<G>& rounds, const Spread& spread) {
  const G group = rounds.group;
  const int rank = rounds.rank;
  const auto bytes = unsigned(spread.bytes);
  const unsigned words = (bytes + 3) / 4;
  const unsigned all = words * rounds.size;
  const unsigned sent = !spread.is_broadcast() || rank == spread.root ? all : 0;
  const unsigned received = spread.is_broadcast() ? words : all;

  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < sent; i += group.size()) {
    const unsigned peer = i / words;
    const unsigned at = i % words * 4;
    rounds.send(rounds.neighbour(peer), rank, kHeaderWords + at / 4,
                load_piece(spread.source_for(peer) + at, bytes - at));
  }
  rounds.template greet_all<false>();
  group.sync();                       // The source has been read, should `dest` be the same.
  rounds.template hear_all<false>();  // First, so that a mismatch shows before it can hang us.
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < received; i += group.size()) {
    const unsigned peer = spread.is_broadcast() ? spread.root : i / words;
    const unsigned at = i % words * 4;
    const auto piece = rounds.template receive<std::uint32_t>(peer, kHeaderWords + at / 4);
    if (spread.writes_dest(rank)) store_piece(spread.dest_for(peer) + at, piece, bytes - at);
  }
  rounds.end();
}

/// Everyone ORs what it contributes into a zeroed result.
template <class G>
ANYSHMEM_INLINE void spread_small_across_nodes(Rounds<G>& rounds, const Spread& spread) {
  const G group = rounds.group;
  const int rank = rounds.rank;
  const std::size_t total = spread.dest_bytes(rounds.size);
  const auto words = unsigned((total + 3) / 4);
  std::byte* scratch = scratch_of(group, rounds.team).data;
  auto* result = reinterpret_cast<std::uint32_t*>(scratch);

  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < words; i += group.size()) result[i] = 0;
  group.sync();
  if (!spread.is_broadcast() || rank == spread.root) {
    copy_here(rounds, scratch + (spread.is_broadcast() ? 0 : rank * spread.bytes), spread.source,
              spread.bytes);
  }
  group.sync();
  reduce_across_nodes(rounds, result, words, Reduction::kOr);
  if (spread.writes_dest(rank)) copy_here(rounds, spread.dest, scratch, total);
  group.sync();
}

/// A large one among several GPUs, after its first synchronization.
template <class G>
ANYSHMEM_OUTLINE void spread_over_links(Rounds<G>& rounds, Spread spread) {
  const PhasePlan plan = plan_of(rounds.team, spread);
  plan.for_each_phase([&](Phase phase) {
    store_phase(rounds.group, rounds.call, rounds.team, plan, phase, {});
    settle(rounds);
  });
}

/// All but the small ones within a node.
template <class G>
ANYSHMEM_OUTLINE void spread_in_phases(Rounds<G> rounds, Spread spread) {
  const G group = rounds.group;
  const Team& team = rounds.team;
  const std::size_t total = spread.dest_bytes(rounds.size);
  const bool by_node = !rounds.one_node && spread.kind != Collective::kAlltoall;
  if (by_node && total <= small_words(team) * 4) {
    spread_small_across_nodes(rounds, spread);
    return;
  }
  sync(rounds);
  if (team.shares_gpu) {
    pull_all(group, rounds.call, team, spread);
    settle(rounds);
  } else {
    spread_over_links(rounds, spread);
  }
}

ANYSHMEM_INLINE bool check_spread(Call call, const Team& team, const Spread& spread) {
  return require(call, spread.root >= 0 && spread.root < team.size,
                 {Cause::kBadRoot, std::uint64_t(std::int64_t{spread.root}),
                  std::uint64_t(team.size)}) &&
         check_heap(call, spread.source, spread.source_bytes(team.size)) &&
         check_heap(call, spread.dest, spread.dest_bytes(team.size)) &&
         ((spread.dest == spread.source && (spread.is_broadcast() || team.size == 1)) ||
          check_apart(call, spread.dest, spread.dest_bytes(team.size), spread.source,
                      spread.source_bytes(team.size)));
}

/// Runs `small` on the buffers, or on copies of them if the group cannot reach the heap.
template <class G, class Small>
ANYSHMEM_INLINE void with_reachable(const Rounds<G>& rounds, void* dest, std::size_t dest_bytes,
                                    const void* source, std::size_t source_bytes, Small small) {
  const G group = rounds.group;
  const Scratch scratch = reaches_heap(group) ? Scratch{} : scratch_of(group, rounds.team);
  std::byte* result = scratch.data + scratch.bytes / 2;
  if (!reaches_heap(group)) copy_here(rounds, scratch.data, source, source_bytes);
  small(reaches_heap(group) ? dest : result, reaches_heap(group) ? source : scratch.data);
  if (!reaches_heap(group)) copy_here(rounds, dest, result, dest_bytes);
}

template <class G>
ANYSHMEM_BULKY void spread(G group, Call call, TeamHandle handle, Spread spread) {
  Team* team = enter_team(group, call, handle, address_of(spread.dest), address_of(spread.source),
                          spread.bytes, spread.root);
  if (team == nullptr || !check_spread(call, *team, spread)) return;
  const Span span(group, call, Activity::kCollective, spread.source_bytes(team->size),
                  spread.is_broadcast() ? team->members()[spread.root].record.pe : kNoPeer);
  Turn<G> rounds(group, call, *team, spread.signature());
  if (rounds.one_node && spread.bytes <= small_words(*team) * 4) {
    with_reachable(
        rounds, spread.dest, spread.writes_dest(team->rank) ? spread.dest_bytes(rounds.size) : 0,
        spread.source, spread.source_bytes(rounds.size), [&](void* dest, const void* source) {
          spread.dest = dest;
          spread.source = source;
          spread_small_in_node(rounds, spread);
        });
  } else {
    spread_in_phases(rounds, spread);
  }
}

}  // namespace anyshmem::detail
