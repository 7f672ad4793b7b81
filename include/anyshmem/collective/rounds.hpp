// How the members of a team signal each other.
//
// A member's inbox has a slot for each possible sender. Every 8-byte word in it holds 4 bytes of
// data under the round's epoch, so a word announces itself: no separate flag, no reset, and no
// remote atomic. Nobody finishes a round before everybody has begun it, so a sender is at most one
// round ahead, and two inboxes used in turn are enough.
#pragma once

#include <anyshmem/core/waist.hpp>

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

/// What the members must agree on. It opens every message, and checked code compares it.
struct Signature {
  Collective kind;
  std::uint32_t detail = 0;  ///< 24 bits: a root, or an operation and an element size.
  std::uint64_t size = 0;

  static constexpr std::uint32_t kSizeFollows = 0x80;
  [[nodiscard]] ANYSHMEM_BOTH std::uint32_t header() const {
    return std::uint32_t(kind) | detail << 8;
  }
};

inline constexpr unsigned kHeaderWords = 3;

/// So close to the wrap that every job crosses it early, instead of one job after an hour.
inline constexpr std::uint32_t kFirstEpoch = 0xffff'ffc0;

/// A word left unused for 2^32 rounds would pass for new. Rewriting each inbox this often prevents
/// it.
inline constexpr std::uint32_t kScrubPeriod = 1 << 30;

/// Across nodes: the steps in which a power of two of leaders exchange their values.
ANYSHMEM_INLINE unsigned doubling_steps(int n_nodes) {
  unsigned steps = 0;
  while (2 << steps <= n_nodes) ++steps;
  return steps;
}

/// How many data words fit in one message.
ANYSHMEM_INLINE unsigned small_words(const Team& team) { return team.slot_words - kHeaderWords; }

/// A value as the 4-byte pieces in which it travels.
template <class T>
struct Pieces {
  static constexpr unsigned kCount = (sizeof(T) + 3) / 4;
  std::uint32_t words[kCount];

  ANYSHMEM_INLINE static Pieces of(const T& value) {
    Pieces pieces{};
    __builtin_memcpy(pieces.words, &value, sizeof(T));
    return pieces;
  }
  [[nodiscard]] ANYSHMEM_INLINE T value() const {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
    return value;
  }
};

template <class G>
ANYSHMEM_OUTLINE void scrub(G group, Team* team, std::uint32_t epoch) {
  auto* inbox = team->at<std::uint64_t>(team->inbox_at);
  const unsigned words = (team->directory_at - team->inbox_at) / 8;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = group.rank(); i < words; i += group.size()) {
    if (i / team->slot_words % 2 == epoch % 2) {
      device::store_relaxed(inbox + i, std::uint64_t{epoch} << 32);
    }
  }
  device::fence(false);  // Before anything that lets a peer write these words again.
  group.sync();
}

/// The slow path of a receive. After a failure it returns whatever is there.
ANYSHMEM_OUTLINE std::uint64_t await_word(const char* name, const Team* team,
                                          const std::uint64_t* word, std::uint32_t epoch) {
  SlowWait wait{team->job, name, {Cause::kCollectiveStalled, address_of(team), epoch}, 0, false};
  for (;;) {
    const std::uint64_t seen = device::load_acquire(word);
    if (seen >> 32 == wait.problem.b || !idle(&wait)) return seen;
  }
}

/// Sends a word to a member by either path.
ANYSHMEM_OUTLINE void send_word(const char* name, const Team* team, int rank, unsigned offset,
                                std::uint64_t word) {
  const Target to = team->members()[rank].record + offset;
  if (to.direct != nullptr) {
    device::store_relaxed(reinterpret_cast<std::uint64_t*>(to.direct), word);
  } else {
    proxied_write({name, Context(address_of(team))}, to, {{word, 0}}, 8);
  }
}

/// The rounds of one collective call. The group must have synchronized just before.
template <class G>
class Rounds {
 public:
  ANYSHMEM_INLINE Rounds(G group, Call call, Team& team, Signature signature)
      : group(group),
        call(call),
        team(team),
        size(team.size),
        one_node(team.n_nodes == 1),
        signature_(signature),
        slot_words_(team.slot_words),
        inbox_at_(team.inbox_at),
        epoch_(device::load_relaxed(&team.epoch)) {}

  const G group;
  const Call call;
  Team& team;
  const unsigned size;
  const bool one_node;

  ANYSHMEM_INLINE void begin() {
    if (group.rank() == 0) device::store_relaxed(&team.entered, epoch_);
  }

  ANYSHMEM_INLINE void end() {
    group.sync();  // Every word has been read before any thread starts the next round.
    if (epoch_ % kScrubPeriod >= kScrubPeriod - 2) scrub(group, &team, epoch_);
    ++epoch_;
    if (group.rank() == 0) device::store_relaxed(&team.epoch, epoch_);
    group.sync();  // Any of these threads may be the next to call, alone.
  }

  /// A peer is the mapped record of a member of this node, or the rank of any member.
  [[nodiscard]] ANYSHMEM_INLINE std::byte* neighbour(int rank) const {
    return team.members()[rank].record.direct;
  }

  /// Relaxed: the word carries its own data, and orders nothing else.
  template <class Peer>
  ANYSHMEM_INLINE void send(Peer peer, unsigned slot, unsigned word, std::uint32_t data) const {
    const std::uint64_t stamped = std::uint64_t{epoch_} << 32 | data;
    if constexpr (std::is_pointer_v<Peer>) {
      device::store_relaxed(reinterpret_cast<std::uint64_t*>(peer + offset_of(slot, word)),
                            stamped);
    } else {
      send_word(call.name, &team, peer, offset_of(slot, word), stamped);
    }
  }

  /// Fills `data` from the words that `offset(k)` names, with all the loads in flight together.
  template <bool kAcquire, unsigned kCount, class Offset>
  ANYSHMEM_INLINE void receive_words(std::uint32_t* data, Offset offset) const {
    ANYSHMEM_NO_UNROLL
    for (unsigned tries = 0;; ++tries) {
      std::uint64_t seen[kCount];
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kCount; ++k) {
        const auto* from = team.at<std::uint64_t>(offset(k));
        seen[k] = kAcquire ? device::load_acquire(from) : device::load_relaxed(from);
      }
      unsigned missing = 0;  // No word has this offset.
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kCount; ++k) {
        data[k] = std::uint32_t(seen[k]);
        if (seen[k] >> 32 != epoch_) missing = offset(k);
      }
      if (missing == 0) return;
      if (tries < kEagerTries) {
        device::relax();
      } else if (await_word(call.name, &team, team.at<std::uint64_t>(missing), epoch_) >> 32 !=
                 epoch_) {
        return;
      }
    }
  }

  template <bool kAcquire = false>
  [[nodiscard]] ANYSHMEM_INLINE std::uint32_t receive(unsigned slot, unsigned word) const {
    std::uint32_t data = 0;
    receive_words<kAcquire, 1>(&data, [&](unsigned /*k*/) { return offset_of(slot, word); });
    return data;
  }

  [[nodiscard]] ANYSHMEM_INLINE unsigned offset_of(unsigned slot, unsigned word) const {
    return inbox_at_ + ((slot * 2 + epoch_ % 2) * slot_words_ + word) * 8;
  }

  [[nodiscard]] ANYSHMEM_INLINE Target record(int rank) const {
    return team.members()[rank].record;
  }

  /// Sends the header of a message. After a fence, it releases to the peer's hear().
  template <class Peer>
  ANYSHMEM_INLINE void greet(Peer peer, unsigned slot) const {
    const bool sized = kChecked && signature_.size != 0;
    send(peer, slot, 0, signature_.header() | (sized ? Signature::kSizeFollows : 0));
    if (sized) {
      send(peer, slot, 1, std::uint32_t(signature_.size));
      send(peer, slot, 2, std::uint32_t(signature_.size >> 32));
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void hear(int sender, unsigned slot) const {
    const std::uint32_t word = receive<kAcquire>(slot, 0);
    if constexpr (kChecked) {
      const std::uint32_t header = word & ~Signature::kSizeFollows;
      std::uint64_t their_size = header == signature_.header() ? signature_.size : 0;
      if (word != header) {
        their_size = receive(slot, 1);
        their_size |= std::uint64_t{receive(slot, 2)} << 32;
      }
      require(call, header == signature_.header() && their_size == signature_.size,
              {Cause::kMismatch, std::uint64_t{header} << 32 | signature_.header(), signature_.size,
               their_size, std::uint64_t(record(sender).pe)});
    }
  }

  /// Within one node every member greets every other, in the slot of its rank.
  template <bool kRelease>
  ANYSHMEM_INLINE void greet_all() const {
    if (group.rank() >= size) return;
    const int rank = team.rank;
    std::byte* peer = neighbour(group.rank());  // Loaded while the fence drains.
    if (kRelease) device::fence(state().one_gpu);
    ANYSHMEM_NO_UNROLL
    for (unsigned next = group.rank() + group.size();; next += group.size()) {
      greet(peer, rank);
      if (next >= size) break;
      peer = neighbour(next);
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void hear_all() const {
    // From the far end of the group, since the first threads are busy with a small message's data.
    ANYSHMEM_NO_UNROLL
    for (unsigned peer = group.size() - 1 - group.rank(); peer < size; peer += group.size()) {
      hear<kAcquire>(peer, peer);
    }
  }

 private:
  Signature signature_;
  std::uint32_t slot_words_;
  std::uint32_t inbox_at_;
  std::uint32_t epoch_;
};

template <class G, class Peer, class T>
ANYSHMEM_INLINE void send_value(const Rounds<G>& rounds, Peer peer, unsigned slot, unsigned index,
                                const T& value) {
  const auto pieces = Pieces<T>::of(value);
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < Pieces<T>::kCount; ++k) {
    rounds.send(peer, slot, kHeaderWords + index * Pieces<T>::kCount + k, pieces.words[k]);
  }
}

template <class T, class G>
ANYSHMEM_INLINE T receive_value(const Rounds<G>& rounds, unsigned slot, unsigned index) {
  Pieces<T> pieces;
  rounds.template receive_words<false, Pieces<T>::kCount>(pieces.words, [&](unsigned k) {
    return rounds.offset_of(slot, kHeaderWords + index * Pieces<T>::kCount + k);
  });
  return pieces.value();
}

}  // namespace anyshmem::detail
