// Small collectives within a node: one round, whose words carry the data.
//
// Every trip to memory costs the same, however many words it brings. The threads of a work-group
// make theirs side by side, while a wave or a lone thread takes a run of words in each. The words
// are the same either way, so the members need not call alike.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>
#include <anyshmem/detail/coll/rounds.hpp>

namespace anyshmem::detail {

/// How many words a thread of the group takes when it has many. A host's trips are cheap.
template <class G>
inline constexpr unsigned kRunWords = std::is_same_v<G, Thread> ? 8
                                      : std::is_same_v<G, Wave> ? 4
                                                                : 1;

/// Shares out `work(step, unit)` for some members' steps and each one's units.
template <class G, class Work>
ANYSHMEM_INLINE void for_each_unit(G group, unsigned steps, unsigned units, Work work) {
  if constexpr (std::is_base_of_v<Thread, G>) {
    ANYSHMEM_NO_UNROLL
    for (unsigned step = 0; step < steps; ++step) {
      ANYSHMEM_NO_UNROLL
      for (unsigned unit = 0; unit < units; ++unit) work(step, unit);
    }
  } else {
    ANYSHMEM_NO_UNROLL
    for (unsigned i = group.rank(); i < steps * units; i += group.size())
      work(i / units, i % units);
  }
}

/// The middle of the round, between the sending and the receiving of its data.
template <class G>
ANYSHMEM_INLINE void pass_headers(const Rounds<G>& rounds) {
  rounds.template send_headers<false>();
  rounds.group.sync();                       // The source has been read, should `dest` be the same.
  rounds.template receive_headers<false>();  // First, so that a mismatch shows before it can hang.
}

/// A run is whole and aligned. A single word has up to 4 of the bytes that are left, at any
/// address.
template <class Unit>
ANYSHMEM_INLINE Unit load_unit(const std::byte* from, unsigned left) {
  if constexpr (sizeof(Unit) == 4) {
    if (left < 4 || address_of(from) % 4 != 0) {
      Unit word = 0;
      for (unsigned k = 0; k < 4 && k < left; ++k) word |= Unit(from[k]) << 8 * k;
      return word;
    }
  }
  return load_plain<Unit>(from);
}

template <class Unit>
ANYSHMEM_INLINE void store_unit(std::byte* to, const Unit& unit, unsigned left) {
  if constexpr (sizeof(Unit) == 4) {
    if (left < 4 || address_of(to) % 4 != 0) {
      for (unsigned k = 0; k < 4 && k < left; ++k) to[k] = std::byte(unit >> 8 * k);
      return;
    }
  }
  store_plain(to, unit);
}

template <class Unit, class G>
ANYSHMEM_INLINE void copy_in_units(Rounds<G>& rounds, const CopyCollective& args) {
  constexpr unsigned kBytes = sizeof(Unit);
  const int rank = rounds.rank;
  const auto bytes = unsigned(args.bytes);
  const unsigned units = (bytes + kBytes - 1) / kBytes;
  const bool sends = !args.is_broadcast() || rank == args.root;
  const auto store = [&](unsigned sender, unsigned i, const Unit& unit) {
    if (!args.writes_dest(rank)) return;
    store_unit(args.dest_for(sender) + i * kBytes, unit, bytes - i * kBytes);
  };
  // A work-group has threads to spare, and loses less by sending to itself than by branching.
  constexpr bool kSendsOwn = std::is_same_v<G, Workgroup>;
  const auto member = [&](unsigned step) { return kSendsOwn ? step : rounds.member_at(step); };
  for_each_unit(rounds.group, sends ? rounds.size : 0, units, [&](unsigned step, unsigned i) {
    const int peer = member(step);
    const auto unit = load_unit<Unit>(args.source_for(peer) + i * kBytes, bytes - i * kBytes);
    if (kSendsOwn || peer != rank) return send_value(rounds, rounds.neighbour(peer), rank, i, unit);
    store(rank, i, unit);
  });
  pass_headers(rounds);
  const unsigned senders = (args.is_broadcast() ? 1 : rounds.size) - (sends && !kSendsOwn ? 1 : 0);
  for_each_unit(rounds.group, senders, units, [&](unsigned step, unsigned i) {
    const unsigned peer = args.is_broadcast() ? args.root : member(step);
    store(peer, i, receive_value<Unit>(rounds, peer, i));
  });
  rounds.end();
}

template <class Run, class G>
ANYSHMEM_SIDE_PATH void copy_in_runs(Rounds<G> rounds, CopyCollective args) {
  copy_in_units<Run>(rounds, args);
}

template <class G>
ANYSHMEM_INLINE void copy_small_in_node(Rounds<G>& rounds, const CopyCollective& args) {
  if constexpr (kRunWords<G> != 1) {
    using Run = Elements<std::uint32_t, kRunWords<G>>;
    const auto bytes = unsigned(args.bytes);
    if (bytes * (rounds.size - 1) > 4 * rounds.group.size() && bytes % sizeof(Run) == 0 &&
        (address_of(args.dest) | address_of(args.source)) % alignof(Run) == 0) {
      return copy_in_runs<Run, G>(rounds, args);
    }
  }
  copy_in_units<std::uint32_t>(rounds, args);
}

/// Elements as they travel, each in words of its own.
template <class T, unsigned kLanes>
struct FlaggedElements {
  Pieces<T> lanes[kLanes];

  ANYSHMEM_INLINE static FlaggedElements at(const T* from) {
    FlaggedElements operands;
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kLanes; ++k)
      operands.lanes[k] = Pieces<T>::of(load_plain<T>(from + k));
    return operands;
  }
  [[nodiscard]] ANYSHMEM_INLINE Elements<T, kLanes> values() const {
    Elements<T, kLanes> elements;
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kLanes; ++k) elements.lanes[k] = lanes[k].value();
    return elements;
  }
};

template <unsigned kLanes, class G, class T>
ANYSHMEM_INLINE void reduce_in_units(Rounds<G>& rounds, const Reduce<T>& reduce) {
  using Unit = FlaggedElements<T, kLanes>;
  constexpr unsigned kWords = Pieces<Unit>::kCount;
  // Short units are asked for from several members at once, and so this member's is sent too.
  constexpr unsigned kPeers = device::kIsGpu && kWords < 4 ? 4 / kWords : 1;
  const unsigned size = rounds.size;
  const unsigned units = unsigned(reduce.count) / kLanes;
  for_each_unit(rounds.group, kPeers > 1 ? size : size - 1, units, [&](unsigned step, unsigned i) {
    const unsigned peer = kPeers > 1 ? step : rounds.member_at(step);
    send_value(rounds, rounds.neighbour(peer), rounds.rank, i,
               Unit::at(reduce.source_for(peer) + i * kLanes));
  });
  pass_headers(rounds);

  ANYSHMEM_NO_UNROLL
  for (unsigned i = rounds.group.rank(); i < units; i += rounds.group.size()) {
    Accumulator<T> totals[kLanes] = {};
    ANYSHMEM_NO_UNROLL
    for (unsigned first = 0; first < size; first += kPeers) {
      std::uint32_t words[kPeers * kWords];
      if constexpr (kPeers > 1) {
        rounds.template receive_words<false, kPeers * kWords>(words, [&](unsigned k) {
          return rounds.word_at(smaller(first + k / kWords, size - 1),
                                kHeaderWords + i * kWords + k % kWords);
        });
      } else {
        store_plain(words, int(first) == rounds.rank
                               ? Unit::at(reduce.source_for(first) + i * kLanes)
                               : receive_value<Unit>(rounds, first, i));
      }
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kPeers; ++k) {
        if (first + k >= size) continue;
        accumulate<T>(totals, load_plain<Unit>(words + k * kWords).values(), first + k == 0,
                      reduce.op);
      }
    }
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kLanes; ++k) {
      store_plain(reduce.dest + i * kLanes + k, narrow<T>(totals[k]));
    }
  }
  rounds.end();
}

template <unsigned kLanes, class G, class T>
ANYSHMEM_SIDE_PATH void reduce_in_runs(Rounds<G> rounds, Reduce<T> reduce) {
  reduce_in_units<kLanes>(rounds, reduce);
}

/// Every member receives every operand, and adds them up in rank order.
template <class G, class T>
ANYSHMEM_INLINE void reduce_small_in_node(Rounds<G>& rounds, const Reduce<T>& reduce) {
  if constexpr (constexpr unsigned kLanes = kRunWords<G> / Pieces<T>::kCount; kLanes > 1) {
    // Runs take a trip for each peer, which pays only if they keep the threads busy.
    const auto count = unsigned(reduce.count);
    if (count % kLanes == 0 && count >= rounds.size * rounds.group.size()) {
      return reduce_in_runs<kLanes, G>(rounds, reduce);
    }
  }
  reduce_in_units<1>(rounds, reduce);
}

}  // namespace anyshmem::detail
