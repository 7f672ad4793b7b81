// The all-reduce of middling size across nodes, in 2 ceil(log2(nodes)) transfers from a member.
//
// The members of one local rank, one in each node, form a lane, which reduces one part of the
// array. Each adds up its node's operands, as one block for every node, starting with its own
// node's. It passes the far half of its blocks on, and adds those that it gets to the near half,
// until one is left. The same steps in reverse spread the results. Counting from the own node makes
// this work for any number of nodes. Each block is finished in one place, so all members get the
// same bits.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>
#include <anyshmem/detail/coll/relay.hpp>

namespace anyshmem::detail {

/// The elements in a block, which are whole vectors, or 0 if the reduction should not halve. A
/// small one is taken in a single round before this is asked.
template <class T>
ANYSHMEM_INLINE unsigned halving_block(const Team& team, const Reduce<T>& reduce) {
  if (team.n_nodes == 1 || reduce.scatters() || reduce.count == 0 ||
      reduce.bytes() >= team.size * kHalvingSliceBytes) {
    return 0;
  }
  const std::size_t lanes = smaller<std::size_t>(
      node_sizes(team).smallest, (reduce.bytes() + kSliceAcrossNodes - 1) / kSliceAcrossNodes);
  const std::size_t block =
      Slices::cut(reduce.count, lanes * team.n_nodes, sizeof(Vector) / sizeof(T)).each;
  const bool fits = block * team.n_nodes * sizeof(Accumulator<T>) <= RelayAreas::of(team).bytes;
  return fits ? unsigned(block) : 0;
}

/// Relays data to one member, and waits for what another relays to us in the same step. The step's
/// flag is a data word of the next round, which is a synchronization and has no data of its own.
template <class G>
ANYSHMEM_OUTLINE void relay_step(const Rounds<G>& rounds, unsigned step, int rank, std::size_t to,
                                 std::size_t from, std::size_t bytes) {
  rounds.group.sync();
  relay(rounds, rank, to, from, bytes);
  rounds.group.sync();
  if (rounds.group.rank() == 0) {
    // It keeps the group's data before the flag, and releases to the peer's acquiring load below.
    order(rounds.call, Opcode::kFence, rounds.record(rank).direct != nullptr);
    rounds.send(rank, 0, kHeaderWords + step, 0);
    static_cast<void>(rounds.template receive<std::uint32_t, true>(0, kHeaderWords + step));
  }
  rounds.group.sync();
}

/// Reduces the blocks in the lane's own areas, and leaves the result in all of them.
template <class Total, class G>
ANYSHMEM_INLINE void halve_and_double(const Rounds<G>& rounds, unsigned block_bytes, Reduction op) {
  const Team& team = rounds.team;
  const unsigned nodes = team.n_nodes;
  const unsigned halvings = doubling_steps(int(2 * nodes - 1));
  ANYSHMEM_NO_UNROLL
  for (unsigned step = 0; step < 2 * halvings; ++step) {
    const RelayAreas areas = RelayAreas::of(team);
    const bool halves = step < halvings;
    const unsigned held = ((nodes - 1) >> (halves ? step : 2 * halvings - 1 - step)) + 1;
    const unsigned near = (held + 1) / 2;
    const unsigned far_at = near * block_bytes;
    const unsigned bytes = (held - near) * block_bytes;
    const int node = int((team.node + (halves ? near : nodes - near)) % nodes);
    // Each halving lands in another place. A doubling overwrites blocks that its sender has got.
    relay_step(rounds, step, team.rank_in(node, team.local_rank),
               (halves ? areas.landing : areas.own) + far_at, areas.own + (halves ? far_at : 0),
               bytes);
    if (!halves) continue;
    const auto* totals = team.at<std::byte>(areas.own);
    combine_shared_out<Total>(rounds.group, {}, Arrays::only(totals), 0,
                              {nullptr, address_of(totals), areas.landing + far_at - areas.own, 2},
                              bytes, op);
  }
}

/// Some elements of the array, and where they lie among a member's blocks.
struct Stretch {
  unsigned in_array;
  unsigned in_blocks;
  unsigned count;
};

/// A lane's part of the array, as one of its members holds it.
struct LanePart {
  unsigned first;
  unsigned count;
  unsigned padded;  ///< The elements of all blocks.
  unsigned turn;    ///< Those of the blocks of lower nodes, which come last.

  /// There are two.
  [[nodiscard]] ANYSHMEM_BOTH Stretch stretch(unsigned index) const {
    const unsigned lower = smaller(turn, count);
    return index == 0 ? Stretch{first + lower, 0, count - lower}
                      : Stretch{first, padded - turn, lower};
  }
};

/// Adds up the node's operands in rank order, into the own area.
template <class G, class T>
ANYSHMEM_INLINE void total_node(const Rounds<G>& rounds, const Reduce<T>& reduce,
                                const LanePart& part) {
  constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
  using Operands = Elements<T, kLanes>;
  using Totals = Elements<Accumulator<T>, kLanes>;
  const G group = rounds.group;
  const Team& team = rounds.team;
  auto* totals = team.at<Accumulator<T>>(RelayAreas::of(team).own);
  auto* staged = team.at<T>(RelayAreas::of(team).staging);
  const bool stages = !std::is_same_v<T, Accumulator<T>> || !GroupAccess<G>::reaches_heap();
  if (part.count != part.padded) {
    // Arithmetic on stale bits in the padding could raise a floating-point exception.
    ANYSHMEM_NO_UNROLL
    for (unsigned i = group.rank() * kLanes; i < part.padded; i += group.size() * kLanes) {
      store_plain(stages ? static_cast<void*>(staged + i) : totals + i, Vector{});
    }
    group.sync();
  }
  ANYSHMEM_NO_UNROLL
  for (int k = 0; k < (stages ? team.node_size(team.node) : 1); ++k) {
    ANYSHMEM_NO_UNROLL
    for (unsigned index = 0; index < 2; ++index) {
      const Stretch stretch = part.stretch(index);
      const T* from = reduce.source + stretch.in_array;
      if (stretch.count == 0) continue;
      if (stages) {
        pull(group, rounds.call, team, team.rank_in(team.node, k), staged + stretch.in_blocks, from,
             stretch.count * sizeof(T));
      } else {
        combine_shared_out<T>(group, {}, Arrays::only(totals + stretch.in_blocks), 0,
                              Arrays::in_node(team, from), stretch.count * sizeof(T), reduce.op);
      }
    }
    if (!stages) return;
    group.sync();
    ANYSHMEM_NO_UNROLL
    for (unsigned i = group.rank() * kLanes; i < part.padded; i += group.size() * kLanes) {
      auto sums = load_plain<Totals>(totals + i);
      accumulate<T>(sums.lanes, load_plain<Operands>(staged + i), k == 0, reduce.op);
      store_plain(totals + i, sums);
    }
    group.sync();
  }
}

/// Rounds the totals, and stores them in every `dest` of the node.
template <class G, class T>
ANYSHMEM_INLINE void share_totals(const Rounds<G>& rounds, const Reduce<T>& reduce,
                                  const LanePart& part) {
  const G group = rounds.group;
  const Team& team = rounds.team;
  const RelayAreas areas = RelayAreas::of(team);
  constexpr bool kRounds = !std::is_same_v<T, Accumulator<T>>;
  T* results = team.at<T>(kRounds ? areas.staging : areas.own);
  if constexpr (kRounds) {
    constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
    ANYSHMEM_NO_UNROLL
    for (unsigned i = group.rank() * kLanes; i < part.padded; i += group.size() * kLanes) {
      const auto sums = load_plain<Elements<float, kLanes>>(team.at<float>(areas.own) + i);
      store_plain(results + i, narrow_lanes<T, Vector>(sums.lanes));
    }
    group.sync();
  }
  const int here = team.node_size(team.node);
  push_all(group, rounds.call, team, {}, 2 * here, [&](unsigned step) -> Piece {
    const Stretch stretch = part.stretch(step % 2);
    return {team.rank_in(team.node, int(team.local_rank + 1 + step / 2) % here),
            reinterpret_cast<std::byte*>(reduce.dest + stretch.in_array),
            reinterpret_cast<const std::byte*>(results + stretch.in_blocks),
            stretch.count * sizeof(T)};
  });
}

/// After the call's first synchronization; complete_phase() must follow. Within a node only one
/// member touches a part, and it reads before it writes, so `dest` may be the source.
template <class G, class T>
ANYSHMEM_OUTLINE void reduce_by_halving(Rounds<G>& rounds, const Reduce<T>& reduce,
                                        unsigned block) {
  const Team& team = rounds.team;
  const Slices parts{reduce.count, std::size_t{block} * team.n_nodes};
  const LanePart part{unsigned(parts.offset(team.local_rank)),
                      unsigned(parts.bytes(team.local_rank)), unsigned(parts.each),
                      team.node * block};
  if (part.count == 0) return;
  rounds.mark_entered();
  total_node(rounds, reduce, part);
  halve_and_double<Accumulator<T>>(rounds, block * sizeof(Accumulator<T>), reduce.op);
  share_totals(rounds, reduce, part);
}

}  // namespace anyshmem::detail
