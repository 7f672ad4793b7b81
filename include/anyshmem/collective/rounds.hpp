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
  kAlltoallv,
  kFcollect,
  kCollect,
  kReduce,
  kReduceScatter,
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
  for (unsigned i = group.rank(); i < words; i += group.size()) {
    if (i / team->slot_words % 2 == epoch % 2) {
      device::store_relaxed(inbox + i, std::uint64_t{epoch} << 32);
    }
  }
  device::fence(false);  // Before anything that lets a peer write these words again.
  group.sync();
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
  }

  /// Catches up with a round that a copy has run.
  ANYSHMEM_INLINE void skip() { ++epoch_; }

  /// Relaxed: the word carries its own data, and orders nothing else.
  ANYSHMEM_INLINE void send(Target record, unsigned slot, unsigned word, std::uint32_t data) const {
    const Target to = record + offset_of(slot, word);
    const std::uint64_t stamped = std::uint64_t{epoch_} << 32 | data;
    if (to.direct != nullptr) {
      device::store_relaxed(reinterpret_cast<std::uint64_t*>(to.direct), stamped);
    } else {
      proxied_write(call, to, {{stamped, 0}}, 8);
    }
  }

  template <bool kAcquire = false>
  [[nodiscard]] ANYSHMEM_INLINE std::uint32_t receive(int sender, unsigned slot,
                                                      unsigned word) const {
    const auto* from = team.at<std::uint64_t>(offset_of(slot, word));
    std::uint64_t seen = 0;
    spin(
        call,
        [&] {
          seen = kAcquire ? device::load_acquire(from) : device::load_relaxed(from);
          return seen >> 32 == epoch_;
        },
        [&] { return stalled_on(sender); });
    return std::uint32_t(seen);
  }

  /// Within one node: the same words from kSenders members, starting at `first`, with all the loads
  /// in flight together. Past the last member it repeats that one.
  template <unsigned kSenders, class T>
  ANYSHMEM_INLINE void receive_all(unsigned first, unsigned word, Pieces<T>* values) const {
    constexpr unsigned kEach = Pieces<T>::kCount;
    const auto arrived = [&] {
      std::uint64_t seen[kSenders * kEach];
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kSenders * kEach; ++k) {
        const unsigned slot = smaller(first + k / kEach, size - 1);
        seen[k] = device::load_relaxed(team.at<std::uint64_t>(offset_of(slot, word + k % kEach)));
      }
      bool all = true;
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kSenders * kEach; ++k) {
        values[k / kEach].words[k % kEach] = std::uint32_t(seen[k]);
        all = all && seen[k] >> 32 == epoch_;
      }
      return all;
    };
    spin(call, arrived, [&] { return stalled_on(first); });
  }

  [[nodiscard]] ANYSHMEM_INLINE Target record(int rank) const {
    return team.members()[rank].record;
  }

  /// Sends the header of a message. After a fence, it releases to the peer's hear().
  ANYSHMEM_INLINE void greet(Target peer, unsigned slot) const {
    const bool sized = kChecked && signature_.size != 0;
    send(peer, slot, 0, signature_.header() | (sized ? Signature::kSizeFollows : 0));
    if (sized) {
      send(peer, slot, 1, std::uint32_t(signature_.size));
      send(peer, slot, 2, std::uint32_t(signature_.size >> 32));
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void hear(int sender, unsigned slot) const {
    const std::uint32_t word = receive<kAcquire>(sender, slot, 0);
    if constexpr (kChecked) {
      const std::uint32_t header = word & ~Signature::kSizeFollows;
      std::uint64_t their_size = header == signature_.header() ? signature_.size : 0;
      if (word != header) {
        their_size = receive(sender, slot, 1);
        their_size |= std::uint64_t{receive(sender, slot, 2)} << 32;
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
    Target peer = record(group.rank());  // Loaded while the fence drains.
    if (kRelease) device::fence(state().one_gpu);
    for (unsigned next = group.rank() + group.size();; next += group.size()) {
      greet(peer, rank);
      if (next >= size) break;
      peer = record(next);
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void hear_all() const {
    ANYSHMEM_NO_UNROLL
    for (unsigned peer = group.rank(); peer < size; peer += group.size()) {
      hear<kAcquire>(peer, peer);
    }
  }

 private:
  [[nodiscard]] ANYSHMEM_INLINE Problem stalled_on(int sender) const {
    return {Cause::kCollectiveStalled, address_of(&team), epoch_, std::uint64_t(record(sender).pe)};
  }

  [[nodiscard]] ANYSHMEM_INLINE unsigned offset_of(unsigned slot, unsigned word) const {
    return inbox_at_ + ((slot * 2 + epoch_ % 2) * slot_words_ + word) * 8;
  }

  Signature signature_;
  std::uint32_t slot_words_;
  std::uint32_t inbox_at_;
  std::uint32_t epoch_;
};

template <class G, class T>
ANYSHMEM_INLINE void send_value(const Rounds<G>& rounds, Target peer, unsigned slot, unsigned index,
                                const T& value) {
  const auto pieces = Pieces<T>::of(value);
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < Pieces<T>::kCount; ++k) {
    rounds.send(peer, slot, kHeaderWords + index * Pieces<T>::kCount + k, pieces.words[k]);
  }
}

template <class T, class G>
ANYSHMEM_INLINE T receive_value(const Rounds<G>& rounds, int sender, unsigned slot,
                                unsigned index) {
  Pieces<T> pieces;
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < Pieces<T>::kCount; ++k) {
    pieces.words[k] = rounds.receive(sender, slot, kHeaderWords + index * Pieces<T>::kCount + k);
  }
  return pieces.value();
}

}  // namespace anyshmem::detail
