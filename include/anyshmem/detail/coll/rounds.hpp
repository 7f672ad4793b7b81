// How the members of a team signal each other.
//
// A member's inbox has a slot for each possible sender. Every 8-byte word in it holds 4 bytes of
// data under the round's epoch, so a word announces itself: no separate flag, no reset, and no
// remote atomic. Nobody finishes a round before everybody has begun it, so a sender is at most one
// round ahead, and two inboxes used in turn are enough.
#pragma once

#include <anyshmem/abi/collectives.hpp>
#include <anyshmem/detail/path/team.hpp>

namespace anyshmem::detail {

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

// Checked code compares signatures. So do the library's own kernels: the host has checked their
// arguments, but not against the other PEs'.
#if defined(ANYSHMEM_DETAIL_COMPARE)
inline constexpr bool kCompared = true;
#else
inline constexpr bool kCompared = kChecked;
#endif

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
  SlowWait wait{team->job,
                name,
                {Cause::kCollectiveStalled, address_of(team), epoch, team->timeout_ns},
                0,
                0};
  for (;;) {
    const std::uint64_t seen = device::load_acquire(word);
    if (seen >> 32 == wait.problem.b || !idle(&wait)) return seen;
  }
}

/// Calls `arrived` until it holds, or `wait_slowly` once the wait has become slow. The shape is
/// measured with bench/diagnostics: on a GPU a loop costs even those who leave it at once, and more
/// if it holds a call. So the `kUsualTries` come before any loop, and the slow path after it.
template <unsigned kUsualTries, class Arrived, class WaitSlowly>
ANYSHMEM_INLINE void poll_then_wait(Arrived arrived, WaitSlowly wait_slowly) {
  ANYSHMEM_UNROLL
  for (unsigned tries = 0; kWatched && tries != kUsualTries; ++tries) {
    if (__builtin_expect(arrived(), 1)) return;
  }
  bool done = false;
  unsigned tries = 0;
  ANYSHMEM_NO_UNROLL
  do {
    device::relax();
    done = arrived();
  } while (!done & (!kWatched || ++tries != kEagerTries));
  if (!done) wait_slowly();
}

/// The rounds of one collective call. A CollectiveGuard makes them.
template <class G>
class Rounds {
 public:
  const G group;
  const Call call;
  Team& team;
  const unsigned size;
  const int rank;
  const bool one_node;

  /// Tells stall reports that this member has arrived. Within one node its headers do that.
  ANYSHMEM_INLINE void mark_entered() {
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
  [[nodiscard]] ANYSHMEM_INLINE std::byte* neighbour(int peer) const { return record(peer).direct; }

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
    const auto word = [&](unsigned k) { return team.at<std::uint64_t>(offset(k)); };
    std::uint64_t seen[kCount];
    const auto arrived = [&] {
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kCount; ++k) {
        seen[k] = kAcquire ? device::load_acquire(word(k)) : device::load_relaxed(word(k));
      }
      std::uint32_t stale = 0;
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kCount; ++k) stale |= std::uint32_t(seen[k] >> 32) ^ epoch_;
      return stale == 0;
    };
    const auto wait_slowly = [&] {
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kCount; ++k) seen[k] = await_word(call.name, &team, word(k), epoch_);
    };
    // A word that is acquired comes behind its sender's fence, which takes a few tries.
    constexpr unsigned kUsualTries = device::kIsGpu && kAcquire ? 4 : 1;
    poll_then_wait<kUsualTries>(arrived, wait_slowly);
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kCount; ++k) data[k] = std::uint32_t(seen[k]);
  }

  /// The value whose pieces start at word `first` of a slot.
  template <class T, bool kAcquire = false>
  [[nodiscard]] ANYSHMEM_INLINE T receive(unsigned slot, unsigned first) const {
    Pieces<T> pieces;
    receive_words<kAcquire, Pieces<T>::kCount>(
        pieces.words, [&](unsigned k) { return offset_of(slot, first + k); });
    return pieces.value();
  }

  [[nodiscard]] ANYSHMEM_INLINE unsigned offset_of(unsigned slot, unsigned word) const {
    return Team::word_at(inbox_at_, slot_words_, epoch_, slot, word);
  }

  [[nodiscard]] ANYSHMEM_INLINE Target record(int peer) const {
    return team.members()[peer].record;
  }

  /// Sends the header of a message. After a fence, it releases to the peer's receive_header().
  template <class Peer>
  ANYSHMEM_INLINE void send_header(Peer peer, unsigned slot) const {
    const bool sized = kCompared && signature_.size != 0;
    send(peer, slot, 0, signature_.header() | (sized ? Signature::kSizeFollows : 0));
    if (sized) {
      send(peer, slot, 1, std::uint32_t(signature_.size));
      send(peer, slot, 2, std::uint32_t(signature_.size >> 32));
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void receive_header(int sender, unsigned slot) const {
    const auto word = receive<std::uint32_t, kAcquire>(slot, 0);
    if constexpr (kCompared) {
      const std::uint32_t header = word & ~Signature::kSizeFollows;
      std::uint64_t their_size = header == signature_.header() ? signature_.size : 0;
      if (word != header) their_size = receive<std::uint64_t>(slot, 1);
      if (header == signature_.header() && their_size == signature_.size) return;
      report_in_job(*team.job, call.name,
                    {Cause::kMismatch, std::uint64_t{header} << 32 | signature_.header(),
                     signature_.size, their_size, std::uint64_t(record(sender).pe)});
    }
  }

  /// Within one node every member sends its header to every other, in the slot of its rank.
  template <bool kRelease>
  ANYSHMEM_INLINE void send_headers() const {
    if (group.rank() >= size) return;
    std::byte* peer = neighbour(group.rank());  // Loaded while the fence drains.
    if (kRelease) device::fence(state().one_gpu);
    ANYSHMEM_NO_UNROLL
    for (unsigned next = group.rank() + group.size();; next += group.size()) {
      send_header(peer, rank);
      if (next >= size) break;
      peer = neighbour(next);
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void receive_headers() const {
    // From the far end of the group, since the first threads are busy with a small message's data.
    ANYSHMEM_NO_UNROLL
    for (unsigned peer = group.size() - 1 - group.rank(); peer < size; peer += group.size()) {
      receive_header<kAcquire>(peer, peer);
    }
  }

 protected:
  ANYSHMEM_INLINE Rounds(G group, Call call, Team& team, Signature signature)
      : group(group),
        call(call),
        team(team),
        size(team.size),
        rank(team.rank),
        one_node(team.n_nodes == 1),
        signature_(signature),
        slot_words_(team.slot_words),
        inbox_at_(team.inbox_at),
        epoch_(device::load_relaxed(&team.epoch)) {}

  [[nodiscard]] ANYSHMEM_INLINE bool is_current() const {
    return device::load_relaxed(&team.epoch) == epoch_;
  }

 private:
  Signature signature_;
  std::uint32_t slot_words_;
  std::uint32_t inbox_at_;
  std::uint32_t epoch_;
};

/// One caller's use of a team, which checked code makes sure is this PE's only one. The group must
/// have synchronized just before.
template <class G>
class CollectiveGuard : public Rounds<G> {
 public:
  ANYSHMEM_INLINE CollectiveGuard(G group, Call call, Team& team, Signature signature)
      : Rounds<G>(group, call, team, signature) {
    if (!kChecked || group.rank() != 0) return;
    const bool was_free = device::atomic(AtomicOp::kSwap, &team.in_use, 1U) == 0;
    // The other caller may also have ended since the epoch was read.
    require(call, was_free && this->is_current(), {Cause::kSecondCaller});
  }
  CollectiveGuard(const CollectiveGuard&) = delete;
  CollectiveGuard& operator=(const CollectiveGuard&) = delete;
  ANYSHMEM_INLINE ~CollectiveGuard() {
    if (!kChecked) return;
    if (this->group.rank() == 0) device::store_relaxed(&this->team.in_use, 0U);
    this->group.sync();  // Any of these threads may go on to let the next caller in.
  }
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
  return rounds.template receive<T>(slot, kHeaderWords + index * Pieces<T>::kCount);
}

}  // namespace anyshmem::detail
