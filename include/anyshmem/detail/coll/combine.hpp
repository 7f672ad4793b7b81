// The inner loops of large reductions: several arrays in, one result out to several places.
#pragma once

#include <anyshmem/detail/coll/arithmetic.hpp>
#include <anyshmem/detail/coll/transfer.hpp>

namespace anyshmem::detail {

/// Arrays that loads and stores can reach: one symmetric array in the members of this node, or,
/// with no table of peer offsets, arrays at a regular stride.
struct Arrays {
  const std::int64_t* peer_offsets;
  std::uintptr_t address;
  std::size_t stride;
  int count;

  ANYSHMEM_BOTH static Arrays in_node(const Team& team, const void* symmetric) {
    return {team.node_offsets(), address_of(symmetric), 0, team.node_size(team.node)};
  }
  ANYSHMEM_BOTH static Arrays only(const void* local) { return {nullptr, address_of(local), 0, 1}; }

  ANYSHMEM_BOTH std::byte* operator[](int k) const {
    return pointer_to(address + (peer_offsets != nullptr ? peer_offsets[k] : k * stride));
  }
};

/// Elements that are loaded and stored together.
template <class T, unsigned kLanes>
struct alignas(kLanes > 1 ? sizeof(Vector) : alignof(T)) Elements {
  T lanes[kLanes];
};

/// Reduces `units` units of kLanes elements, from element `first` on. Operands are taken in rank
/// order, so the bits never depend on timing. A thread reads all of an element's operands before it
/// writes the result, so the arrays may coincide.
template <class T, unsigned kLanes, unsigned kInFlight, class G>
ANYSHMEM_INLINE void combine_units(G group, const Arrays& out, const Arrays& in, std::size_t first,
                                   std::size_t units, Reduction op) {
  using Unit = Elements<T, kLanes>;
  constexpr unsigned kStride = kRow<G>;
  for_each_tile<kInFlight>(group, units, [&](std::size_t unit, unsigned left) {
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

/// Reads one array at a time, which is fastest within one GPU's memory.
template <class T, class G>
ANYSHMEM_INLINE void combine_inline(G group, Arrays out, Arrays in, std::size_t count,
                                    Reduction op) {
  if constexpr (!device::kIsGpu && !std::is_same_v<G, Thread>) {
    // On a CPU the group shares a core, and one thread makes better use of its cache.
    if (group.rank() == 0) combine_inline<T>(Thread{}, out, in, count, op);
  } else {
    constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
    constexpr unsigned kInFlight = sizeof(T) < 4 ? 2 : 4;  // 16 registers of totals.
    const std::size_t vectors = (out.address | in.address) % 16 == 0 ? count / kLanes : 0;
    for (int k = 0; k < in.count; ++k) note_access(AccessKind::kLoad, in[k], count * sizeof(T));
    for (int k = 0; k < out.count; ++k) note_access(AccessKind::kStore, out[k], count * sizeof(T));
    combine_units<T, kLanes, kInFlight>(group, out, in, 0, vectors, op);
    combine_units<T, 1, 1>(group, out, in, vectors * kLanes, count - vectors * kLanes, op);
  }
}

template <class T, class G>
ANYSHMEM_OUTLINE void combine(G group, Arrays out, Arrays in, std::size_t count, Reduction op) {
  combine_inline<T>(group, out, in, count, op);
}

/// Takes a unit into its totals, which the first operand replaces.
template <class T, unsigned kLanes>
ANYSHMEM_INLINE void accumulate(Accumulator<T>* totals, const Elements<T, kLanes>& operand,
                                bool is_first, Reduction op) {
  const auto merge = [&](auto operation) {
    ANYSHMEM_UNROLL
    for (unsigned i = 0; i < kLanes; ++i) totals[i] = operation(totals[i], widen(operand.lanes[i]));
  };
  if (is_first) {
    merge([](Accumulator<T> /*nothing*/, Accumulator<T> value) { return value; });
  } else {
    with_operation<Accumulator<T>>(op, merge);
  }
}

/// What a plain reduction does to its totals before it rounds them.
struct KeepTotals {
  template <class Totals>
  ANYSHMEM_INLINE void operator()(Totals& /*totals*/) const {}
};

/// The loop of combine_at_once(), over the bytes from `begin` to `end`. A thread has kSlots loads
/// of a Word in flight: say eight operands of one unit, four of two units, or two of four.
template <class T, class Word, int kSlots, class Finish>
ANYSHMEM_INLINE void combine_units_at_once(Participant thread, const Arrays& out, int first_out,
                                           const Arrays& in, std::size_t begin, std::size_t end,
                                           Reduction op, Finish finish) {
  constexpr unsigned kLanes = sizeof(Word) / sizeof(T);
  using Unit = Elements<T, kLanes>;
  const int shift = kSlots == 2 || in.count <= 2 ? 1 : in.count <= 4 ? 2 : 3;
  const int mask = (1 << shift) - 1;
  const unsigned row = thread.count * sizeof(Unit);
  const unsigned tile = row * (kSlots >> shift);
  const auto offset = [=](int slot) { return (slot >> shift) * row; };
  ANYSHMEM_NO_UNROLL
  for (std::size_t at = begin + thread.index * sizeof(Unit); at < end; at += tile) {
    const auto left = unsigned(smaller<std::size_t>(end - at, tile));
    Accumulator<T> totals[kLanes] = {};
    Word held[kSlots];  // Still packed, since each 16-bit lane would take a whole register.
    int first = 0;
    ANYSHMEM_NO_UNROLL
    do {
      ANYSHMEM_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        held[slot] = {};
        if (first + (slot & mask) >= in.count || offset(slot) >= left) continue;
        const std::byte* from = in[first + (slot & mask)] + at + offset(slot);
        note_access(AccessKind::kLoad, from, sizeof(Unit));
        held[slot] = load_plain<Word>(from);
      }
      // The result of a unit ends up in its last slot, which is an odd one.
      ANYSHMEM_UNROLL
      for (int slot = 0; slot < kSlots; ++slot) {
        const int k = first + (slot & mask);
        if (k < in.count) accumulate<T>(totals, bit_cast<Unit>(held[slot]), k == 0, op);
        if (slot % 2 == 0 || (slot & mask) != mask) continue;
        if (first + kSlots >= in.count) finish(totals);
        Unit result;
        ANYSHMEM_UNROLL
        for (unsigned i = 0; i < kLanes; ++i) result.lanes[i] = narrow<T>(totals[i]);
        held[slot] = bit_cast<Word>(result);
      }
    } while ((first += kSlots) < in.count);
    ANYSHMEM_NO_UNROLL
    for (int k = first_out; k < first_out + out.count; ++k) {
      std::byte* to = out[k < out.count ? k : k - out.count] + at;
      ANYSHMEM_UNROLL
      for (int slot = 1; slot < kSlots; slot += 2) {
        if ((slot & mask) != mask || offset(slot) >= left) continue;
        note_access(AccessKind::kStore, to + offset(slot), sizeof(Unit));
        store_plain(to + offset(slot), held[slot]);
      }
    }
  }
}

/// The same result as combine(), for arrays that may be in other GPUs. Rank order leaves no choice
/// of whom to read first, so each thread reads up to eight at once. It writes from `first_out` on.
template <class T, int kSlots = 8, class Finish = KeepTotals>
ANYSHMEM_OUTLINE void combine_at_once(Participant thread, Arrays out, int first_out, Arrays in,
                                      std::size_t bytes, Reduction op, Finish finish = {}) {
  const std::size_t whole = (out.address | in.address) % 16 == 0 ? bytes - bytes % 16 : 0;
  combine_units_at_once<T, Vector, kSlots>(thread, out, first_out, in, 0, whole, op, finish);
  combine_units_at_once<T, Elements<T, 1>, 2>(thread, out, first_out, in, whole, bytes, op, finish);
}

/// Shares combine_at_once() out among some groups, and their threads.
template <class T, class G>
ANYSHMEM_INLINE void combine_shared_out(G group, Participant among_groups, Arrays out,
                                        int first_out, Arrays in, std::size_t bytes, Reduction op) {
  if (!device::kIsGpu && group.rank() != 0) return;  // As in combine().
  const Slices parts = Slices::cut(bytes, among_groups.count, kTileBytes);
  const int part = int(among_groups.index);
  out.address += parts.offset(part);
  in.address += parts.offset(part);
  combine_at_once<T>({group.rank(), device::kIsGpu ? group.size() : 1}, out, first_out, in,
                     parts.bytes(part), op);
}

}  // namespace anyshmem::detail
