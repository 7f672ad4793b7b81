// The rounds of a collective call, in each of which the members fill each other's inboxes.
#pragma once

#include <anyshmem/detail/coll/inbox.hpp>

namespace anyshmem::detail {

/// The rounds of one collective call. Whoever ends one must hold a CollectiveGuard.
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
    const std::uint64_t stamped = stamp(data);
    if constexpr (std::is_pointer_v<Peer>) {
      device::store_relaxed(reinterpret_cast<std::uint64_t*>(peer + offset_of(slot, word)),
                            stamped);
    } else {
      send_word(call.name, &team, peer, offset_of(slot, word), stamped);
    }
  }

  /// Sends a value's pieces from word `first` on, which is even if their number is.
  template <class Peer, class T>
  ANYSHMEM_INLINE void send(Peer peer, unsigned slot, unsigned first, const Pieces<T>& data) const {
    constexpr bool kPairs = std::is_pointer_v<Peer> && Pieces<T>::kCount % 2 == 0;
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < Pieces<T>::kCount; k += kPairs ? 2 : 1) {
      if constexpr (kPairs) {
        device::store_pair(reinterpret_cast<std::uint64_t*>(peer + offset_of(slot, first)) + k,
                           stamp(data.words[k]), stamp(data.words[k + 1]));
      } else {
        send(peer, slot, first + k, data.words[k]);
      }
    }
  }

  /// Fills `data` from the words that `word(k)` points to, with all the loads in flight together.
  /// With `kPairs`, each even one is aligned and has the next behind it.
  template <bool kAcquire, unsigned kCount, bool kPairs = false, class WordAt>
  ANYSHMEM_INLINE void receive_words(std::uint32_t* data, WordAt word) const {
    std::uint64_t seen[kCount];
    const auto arrived = [&] {
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kCount; k += kPairs ? 2 : 1) {
        if constexpr (kPairs) {
          std::uint64_t pair[2];
          device::load_pair(word(k), pair);
          seen[k] = pair[0];
          seen[k + 1] = pair[1];
        } else {
          seen[k] = kAcquire ? device::load_acquire(word(k)) : device::load_relaxed(word(k));
        }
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

  /// The value that send() has put at word `first` of a slot.
  template <class T, bool kAcquire = false>
  [[nodiscard]] ANYSHMEM_INLINE T receive(unsigned slot, unsigned first) const {
    Pieces<T> pieces;
    receive_words<kAcquire, Pieces<T>::kCount, !kAcquire && Pieces<T>::kCount % 2 == 0>(
        pieces.words, [&](unsigned k) { return word_at(slot, first) + k; });
    return pieces.value();
  }

  [[nodiscard]] ANYSHMEM_INLINE const std::uint64_t* word_at(unsigned slot, unsigned word) const {
    return team.at<std::uint64_t>(offset_of(slot, word));
  }

  /// Which of two buffers that are used in turn belongs to this round.
  [[nodiscard]] ANYSHMEM_INLINE unsigned turn() const { return epoch_ % 2; }

  /// The other members, starting with the next, and then this one.
  [[nodiscard]] ANYSHMEM_INLINE unsigned member_at(unsigned step) const {
    const unsigned member = rank + 1 + step;
    return member < size ? member : member - size;
  }

  [[nodiscard]] ANYSHMEM_INLINE Target record(int peer) const {
    return team.members()[peer].record;
  }

  /// Sends the header of a message. After a fence, it releases to the peer's receive_header().
  template <class Peer>
  ANYSHMEM_INLINE void send_header(Peer peer, unsigned slot) const {
    const bool sized = kCompared && signature_.size != 0;
    send(peer, slot, 0, signature_.header() | (sized ? Signature::kSizeFollows : 0));
    if (sized) send(peer, slot, kSizeWord, Pieces<std::uint64_t>::of(signature_.size));
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void receive_header(int sender, unsigned slot) const {
    const auto word = receive<std::uint32_t, kAcquire>(slot, 0);
    if constexpr (kCompared) {
      const std::uint32_t header = word & ~Signature::kSizeFollows;
      std::uint64_t their_size = header == signature_.header() ? signature_.size : 0;
      if (word != header) their_size = receive<std::uint64_t>(slot, kSizeWord);
      if (header == signature_.header() && their_size == signature_.size) return;
      report_in_job(*team.job, call.name,
                    {Cause::kMismatch, std::uint64_t{header} << 32 | signature_.header(),
                     signature_.size, their_size, std::uint64_t(record(sender).pe)});
    }
  }

  /// Within one node every member sends its header to every member, in the slot of its rank.
  template <bool kRelease>
  ANYSHMEM_INLINE void send_headers() const {
    if (group.rank() >= size) return;
    const auto peer_at = [&](unsigned step) {
      if (!kTakesTurns) return neighbour(step);
      return step + 1 == size ? team.at<std::byte>(0) : neighbour(member_at(step));
    };
    std::byte* peer = peer_at(group.rank());  // Loaded while the fence drains.
    if (kRelease) device::fence(state().one_gpu);
    ANYSHMEM_NO_UNROLL
    for (unsigned next = group.rank() + group.size();; next += group.size()) {
      send_header(peer, rank);
      if (next >= size) break;
      peer = peer_at(next);
    }
  }

  template <bool kAcquire>
  ANYSHMEM_INLINE void receive_headers() const {
    // From the far end of the group, since the first threads are busy with a small message's data.
    ANYSHMEM_NO_UNROLL
    for (unsigned peer = group.size() - 1 - group.rank(); peer < size; peer += group.size()) {
      if (!kTakesTurns || int(peer) != rank) receive_header<kAcquire>(peer, peer);
    }
  }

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

 protected:
  [[nodiscard]] ANYSHMEM_INLINE bool is_current() const {
    return device::load_relaxed(&team.epoch) == epoch_;
  }

 private:
  /// A lone thread takes one member after another, so it spares the trips to memory for its own
  /// header, which only stall reports need.
  static constexpr bool kTakesTurns = std::is_base_of_v<Thread, G>;

  [[nodiscard]] ANYSHMEM_INLINE std::uint64_t stamp(std::uint32_t data) const {
    return std::uint64_t{epoch_} << 32 | data;
  }

  [[nodiscard]] ANYSHMEM_INLINE unsigned offset_of(unsigned slot, unsigned word) const {
    return Team::word_at(inbox_at_, slot_words_, epoch_, slot, word);
  }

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
  rounds.send(peer, slot, kHeaderWords + index * Pieces<T>::kCount, Pieces<T>::of(value));
}

template <class T, class G>
ANYSHMEM_INLINE T receive_value(const Rounds<G>& rounds, unsigned slot, unsigned index) {
  return rounds.template receive<T>(slot, kHeaderWords + index * Pieces<T>::kCount);
}

}  // namespace anyshmem::detail
