// The words by which the members of a team signal each other, and how one is waited for.
//
// A member's inbox has a slot for each possible sender. Every 8-byte word in it holds 4 bytes of
// data under the round's epoch, so a word announces itself: no separate flag, no reset, and no
// remote atomic. Nobody finishes a round before everybody has begun it, so a sender is at most one
// round ahead, and two inboxes used in turn are enough.
#pragma once

#include <anyshmem/abi/collectives.hpp>
#include <anyshmem/detail/path/team.hpp>

namespace anyshmem::detail {

/// The header, a word that keeps all pairs behind it aligned, and the two halves of a size.
inline constexpr unsigned kHeaderWords = 4;
inline constexpr unsigned kSizeWord = 2;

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
  const unsigned words = team->slot_words;
  const unsigned end = team->directory_at;
  const std::uint64_t stamp = std::uint64_t{epoch} << 32;
  ANYSHMEM_NO_UNROLL
  for (unsigned at = Team::word_at(team->inbox_at, words, epoch, 0, 0); at < end;
       at += 16 * words) {
    ANYSHMEM_NO_UNROLL
    for (unsigned i = 2 * group.rank(); i < words; i += 2 * group.size()) {
      device::store_pair(team->at<std::uint64_t>(at) + i, stamp, stamp);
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

}  // namespace anyshmem::detail
