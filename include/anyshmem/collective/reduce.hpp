// Reduce and reduce-scatter.
//
// In a small one every member receives every operand and adds them up in rank order. In a large one
// each member reduces one slice for everyone, so about twice the array passes through each. Either
// way all members get the same bits, run after run.
#pragma once

#include <anyshmem/collective/combine.hpp>

namespace anyshmem::detail {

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
    const std::size_t offset = address_of(dest) - address_of(source);
    return offset < source_bytes(size) && (offset == 0 || offset % bytes() == 0);
  }
  [[nodiscard]] ANYSHMEM_BOTH bool is_small(const Team& team) const {
    return count <= small_words(team) / Pieces<Accumulator<T>>::kCount;
  }
  [[nodiscard]] ANYSHMEM_BOTH Signature signature() const {
    return {kind, std::uint32_t(op) | std::uint32_t(sizeof(T)) << 8, count};
  }
};

template <class G, class T>
ANYSHMEM_INLINE void reduce_small_in_node(Rounds<G>& rounds, const Reduce<T>& reduce) {
  const G group = rounds.group;
  const int rank = rounds.rank;
  const auto count = unsigned(reduce.count);

  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count * rounds.size; i += group.size()) {
    send_value(rounds, rounds.neighbour(i / count), rank, i % count,
               load_plain<T>(reduce.source_for(i / count) + i % count));
  }
  rounds.template greet_all<false>();
  group.sync();  // The source has been read, should `dest` be the same.
  rounds.template hear_all<false>();

  // The words of several peers are asked for at once, to save trips to memory.
  constexpr unsigned kPieces = Pieces<T>::kCount;
  constexpr unsigned kPeers = device::kIsGpu && kPieces < 4 ? 4 / kPieces : 1;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count; i += group.size()) {
    const unsigned word = kHeaderWords + i * kPieces;
    Accumulator<T> total{};
    ANYSHMEM_NO_UNROLL
    for (unsigned first = 0; first < rounds.size; first += kPeers) {
      std::uint32_t words[kPeers * kPieces];
      rounds.template receive_words<false, kPeers * kPieces>(words, [&](unsigned k) {
        return rounds.offset_of(smaller(first + k / kPieces, rounds.size - 1), word + k % kPieces);
      });
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kPeers; ++k) {
        const Accumulator<T> operand = widen(load_plain<Pieces<T>>(words + k * kPieces).value());
        if (first + k < rounds.size) {
          total = first + k == 0 ? operand : operate(reduce.op, total, operand);
        }
      }
    }
    store_plain(reduce.dest + i, narrow<T>(total));
  }
  rounds.end();
}

template <class G, class T>
ANYSHMEM_INLINE void reduce_small_across_nodes(Rounds<G>& rounds, const Reduce<T>& reduce) {
  const G group = rounds.group;
  // The upper quarter: with_reachable() may be using the start of each half.
  const Scratch scratch = scratch_of(group, rounds.team);
  auto* totals = reinterpret_cast<Accumulator<T>*>(scratch.data + scratch.bytes / 4 * 3);
  const auto count = unsigned(reduce.count);
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count; i += group.size())
    totals[i] = widen(load_plain<T>(reduce.source + i));
  reduce_across_nodes(rounds, totals, count, reduce.op);
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < count; i += group.size()) {
    store_plain(reduce.dest + i, narrow<T>(totals[i]));
  }
  group.sync();
}

/// Where a large reduce-scatter puts its result at first. If `dest` lies in the source, peers may
/// still be reading there; only the member's own part of the source is free.
template <class T>
ANYSHMEM_INLINE T* scatter_result(const Team& team, const Reduce<T>& reduce) {
  return reduce.is_in_place(team.size) ? const_cast<T*>(reduce.source_for(team.rank)) : reduce.dest;
}

/// The middle of a large reduction within a node: our slice, from everyone and to everyone.
template <class G, class T>
ANYSHMEM_INLINE void reduce_own_slice(G group, const Team& team, const Reduce<T>& reduce) {
  const Slices slices = Slices::of(reduce.bytes(), team);
  const std::size_t first = slices.offset(team.rank) / sizeof(T);
  const bool scatters = reduce.scatters();
  combine<T>(group,
             scatters ? Arrays::only(scatter_result(team, reduce))
                      : Arrays::in_node(team, reduce.dest + first),
             Arrays::in_node(team, scatters ? reduce.source_for(team.rank) : reduce.source + first),
             scatters ? reduce.count : slices.bytes(team.rank) / sizeof(T), reduce.op);
}

/// A large reduction whose operands cannot all be loaded, after its first synchronization.
template <class G, class T>
ANYSHMEM_INLINE void reduce_by_fetching(Rounds<G>& rounds, const Reduce<T>& reduce) {
  const G group = rounds.group;
  const Team& team = rounds.team;
  auto* dest = reinterpret_cast<std::byte*>(reduce.dest);
  const auto* source = reinterpret_cast<const std::byte*>(reduce.source);
  const Slices slices = reduce.scatters() ? Slices{reduce.source_bytes(team.size), reduce.bytes()}
                                          : Slices::of(reduce.bytes(), team);

  // Each node first reduces its own operands into `dest`, so that only one of them crosses the
  // network. Not for 16-bit floats, which that would round twice.
  const bool by_node = std::is_same_v<T, Accumulator<T>> && !reduce.scatters() &&
                       reaches_heap(group) && team.size > team.n_nodes;
  if (by_node) {
    ANYSHMEM_NO_UNROLL
    for (int owner = team.local_rank; owner < team.size; owner += team.node_size(team.node)) {
      const std::size_t at = slices.offset(owner);
      combine<T>(group, Arrays::only(dest + at), Arrays::in_node(team, source + at),
                 slices.bytes(owner) / sizeof(T), reduce.op);
    }
    group.sync();
    sync(rounds);
  }
  const std::size_t at = slices.offset(team.rank);
  combine_fetched<T>(
      rounds,
      reduce.scatters() ? reinterpret_cast<std::byte*>(scatter_result(team, reduce)) : dest + at,
      (by_node ? dest : source) + at, slices.bytes(team.rank), by_node ? team.n_nodes : team.size,
      [&](int k) { return by_node ? team.rank_in(k, team.rank % team.node_size(k)) : k; },
      reduce.op);
  if (reduce.scatters()) {
    sync(rounds);
  } else {
    share_slices(rounds, dest, slices);
  }
}

/// All but the small ones within a node.
template <class G, class T>
ANYSHMEM_OUTLINE void reduce_in_phases(Rounds<G> rounds, Reduce<T> reduce) {
  if (reduce.is_small(rounds.team) && !reduce.scatters()) {
    with_reachable(rounds, reduce.dest, reduce.bytes(), reduce.source, reduce.bytes(),
                   [&](void* dest, const void* source) {
                     reduce.dest = static_cast<T*>(dest);
                     reduce.source = static_cast<const T*>(source);
                     reduce_small_across_nodes(rounds, reduce);
                   });
    return;
  }
  const Team& team = rounds.team;
  sync(rounds);
  if (rounds.one_node && reaches_heap(rounds.group)) {
    reduce_own_slice(rounds.group, team, reduce);
    settle(rounds);
  } else {
    reduce_by_fetching(rounds, reduce);
  }
  if (reduce.scatters() && scatter_result(team, reduce) != reduce.dest) {
    copy_here(rounds, reduce.dest, scatter_result(team, reduce), reduce.bytes());
    rounds.group.sync();
  }
}

template <class T>
ANYSHMEM_INLINE bool check_reduce(Call call, const Team& team, const Reduce<T>& reduce) {
  return check_word(call, reduce.source, alignof(T)) && check_word(call, reduce.dest, alignof(T)) &&
         check_heap(call, reduce.source, reduce.source_bytes(team.size)) &&
         check_heap(call, reduce.dest, reduce.bytes()) &&
         (reduce.is_in_place(team.size) ||
          check_apart(call, reduce.dest, reduce.bytes(), reduce.source,
                      reduce.source_bytes(team.size)));
}

/// Returns 0, or 1 if a check failed.
template <class G, class T>
ANYSHMEM_INLINE int reduce(G group, Call call, TeamHandle handle, Reduce<T> reduce) {
  Team* team = enter_team(group, call, handle, address_of(reduce.dest), address_of(reduce.source),
                          reduce.count);
  if (team == nullptr || !check_reduce(call, *team, reduce)) return 1;
  const Span span(group, call, Activity::kReduction, reduce.source_bytes(team->size));
  Turn<G> rounds(group, call, *team, reduce.signature());
  if (rounds.one_node && reduce.is_small(*team)) {
    with_reachable(rounds, reduce.dest, reduce.bytes(), reduce.source,
                   reduce.source_bytes(rounds.size), [&](void* dest, const void* source) {
                     reduce.dest = static_cast<T*>(dest);
                     reduce.source = static_cast<const T*>(source);
                     reduce_small_in_node(rounds, reduce);
                   });
  } else {
    reduce_in_phases(rounds, reduce);
  }
  return 0;
}

}  // namespace anyshmem::detail
