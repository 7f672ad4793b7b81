// The inner loop of large reductions: several arrays in, one result out to several places.
#pragma once

#include <anyshmem/collective/arithmetic.hpp>
#include <anyshmem/collective/spread.hpp>

namespace anyshmem::detail {

/// Arrays that loads and stores can reach: one symmetric array in the members of this node, or,
/// with no team, arrays at a regular distance.
struct Arrays {
  const Team* team;
  std::uintptr_t address;
  std::size_t stride;
  int count;

  ANYSHMEM_BOTH static Arrays in_node(const Team& team, const void* symmetric) {
    return {&team, address_of(symmetric), 0, team.node_size(team.node)};
  }
  ANYSHMEM_BOTH static Arrays only(const void* local) { return {nullptr, address_of(local), 0, 1}; }

  ANYSHMEM_BOTH std::byte* operator[](int k) const {
    if (team == nullptr) return pointer_to(address + k * stride);
    const int rank = team->n_nodes == 1 ? k : team->rank_in(team->node, k);
    return pointer_to(address + team->members()[rank].distance);
  }
};

/// Reduces `units` units of kLanes elements, from element `first` on. Operands are taken in rank
/// order, so the bits never depend on timing. A thread reads all of an element's operands before it
/// writes the result, so the arrays may coincide.
template <class T, unsigned kLanes, unsigned kInFlight, class G>
ANYSHMEM_INLINE void combine_units(G group, const Arrays& out, const Arrays& in, std::size_t first,
                                   std::size_t units, Reduction op) {
  struct alignas(kLanes > 1 ? sizeof(Vector) : alignof(T)) Unit {
    T lanes[kLanes];
  };
  constexpr unsigned kStride = kRow<G>;
  deal<kInFlight>(group, units, [&](std::size_t unit, unsigned left) {
    const std::size_t at = first * sizeof(T) + unit * sizeof(Unit);
    Accumulator<T> totals[kInFlight][kLanes] = {};
    ANYSHMEM_NO_UNROLL
    for (int k = 0; k < in.count; ++k) {
      const Unit* from = reinterpret_cast<const Unit*>(in[k] + at);
      Unit held[kInFlight] = {};
      ANYSHMEM_UNROLL
      for (unsigned u = 0; u < kInFlight; ++u) {
        // Ordinary loads: the round before them has acquired.
        if (u * kStride < left) held[u] = load_plain<Unit>(from + u * kStride);
      }
      const auto merge = [&](auto operation) {
        ANYSHMEM_UNROLL
        for (unsigned i = 0; i < kInFlight * kLanes; ++i) {
          Accumulator<T>& total = totals[i / kLanes][i % kLanes];
          total = operation(total, widen(held[i / kLanes].lanes[i % kLanes]));
        }
      };
      if (k == 0) {
        merge([](Accumulator<T> /*nothing*/, Accumulator<T> value) { return value; });
      } else {
        with_operation<Accumulator<T>>(op, merge);
      }
    }
    Unit results[kInFlight];
    ANYSHMEM_UNROLL
    for (unsigned i = 0; i < kInFlight * kLanes; ++i) {
      results[i / kLanes].lanes[i % kLanes] = narrow<T>(totals[i / kLanes][i % kLanes]);
    }
    ANYSHMEM_NO_UNROLL
    for (int k = 0; k < out.count; ++k) {
      Unit* to = reinterpret_cast<Unit*>(out[k] + at);
      ANYSHMEM_UNROLL
      for (unsigned u = 0; u < kInFlight; ++u) {
        if (u * kStride < left) store_plain(to + u * kStride, results[u]);
      }
    }
  });
}

template <class T, class G>
ANYSHMEM_OUTLINE void combine(G group, Arrays out, Arrays in, std::size_t count, Reduction op) {
  if constexpr (!device::kIsGpu && !std::is_same_v<G, Thread>) {
    // On a CPU the group shares a core, and one thread makes better use of its cache.
    if (group.rank() == 0) combine<T>(Thread{}, out, in, count, op);
  } else {
    constexpr unsigned kLanes = sizeof(T) < sizeof(Vector) ? sizeof(Vector) / sizeof(T) : 1;
    constexpr unsigned kInFlight = sizeof(T) < 4 ? 2 : 4;  // 16 registers of totals.
    const std::size_t vectors = (out.address | in.address) % 16 == 0 ? count / kLanes : 0;
    combine_units<T, kLanes, kInFlight>(group, out, in, 0, vectors, op);
    combine_units<T, 1, 1>(group, out, in, vectors * kLanes, count - vectors * kLanes, op);
  }
}

/// The same for operands that must be fetched: array `from` of members `member(0..count)`.
template <class T, class G, class MemberAt>
ANYSHMEM_INLINE void combine_fetched(const Rounds<G>& rounds, std::byte* to, const std::byte* from,
                                     std::size_t bytes, int count, MemberAt member, Reduction op) {
  const G group = rounds.group;
  const Scratch scratch = scratch_of(group, rounds.team);
  const std::size_t chunk = scratch.bytes / count / kSliceInNode * kSliceInNode;
  ANYSHMEM_NO_UNROLL
  for (std::size_t at = 0; at < bytes; at += chunk) {
    const std::size_t length = smaller(chunk, bytes - at);
    ANYSHMEM_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      pull(group, rounds.call, rounds.team, member(k), scratch.data + k * chunk, from + at, length);
    }
    if (!rounds.one_node) drain(group, rounds.call);
    std::byte* result = reaches_heap(group) ? to + at : scratch.data;
    combine<T>(group, Arrays::only(result), {nullptr, address_of(scratch.data), chunk, count},
               length / sizeof(T), op);
    if (!reaches_heap(group)) copy_here(rounds, to + at, result, length);
    group.sync();
  }
}

}  // namespace anyshmem::detail
