// The wait for the ranks' flags, and what becomes of a rank whose flag is late or wrong.
#pragma once

#include "kernels/experts/words.hpp"

namespace anyshmem::detail::experts {

/// A slow wait ends some microseconds late, so a GPU polls for about 100 us first.
inline constexpr unsigned kFlagTries = device::kIsGpu ? 300 : kEagerTries;

ANYSHMEM_INLINE void mask(const Buffer& buffer, unsigned rank, Mask whose, MaskReason reason) {
  if (buffer.peers[rank].mask == whose) return;
  buffer.peers[rank].mask = whose;
  device::store_relaxed(&buffer.progress->has_masked, 1U);
  device::store_relaxed(reinterpret_cast<std::uint32_t*>(&buffer.statuses[rank].masked_for),
                        std::uint32_t(reason));
}

/// Our own terms come from the round and its flag, since a sender may not have shown them yet.
ANYSHMEM_INLINE void report_disagreement(const Round& round, unsigned rank, std::uint64_t flag) {
  const Buffer& buffer = round.buffer;
  const Terms& ours = buffer.progress->terms[epoch_of(flag) % kSets];
  const std::uint32_t routing = (std::uint32_t(flag) ^ round.digest << 1) >> 1;
  ANYSHMEM_NO_UNROLL
  for (unsigned term = 0; term < unsigned(Term::kCount); ++term) {
    const Target at =
        buffer.peers[rank].buffer + (address_of(&ours.values[term]) - address_of(buffer.progress));
    const auto theirs = at.direct != nullptr
                            ? device::load_relaxed(reinterpret_cast<std::uint32_t*>(at.direct))
                            : std::uint32_t(proxied_read({name_of(round)}, at, 4).words[0]);
    const std::uint32_t own = Term(term) == Term::kRouting ? routing : round.terms.values[term];
    if (theirs == own && Term(term) != Term::kRouting) continue;
    return report(round.buffer, name_of(round), Cause::kRanksDisagree,
                  std::uint64_t{buffer.rank} << 32 | rank, term, own, theirs);
  }
}

/// Decides when a rank has been silent for too long. One that is only waiting for a third rank
/// sends pulses, or else one death would make the survivors mask each other.
class Patience {
 public:
  /// Out of line, or clang loses a register copy in the loop around it (docs/amd.md).
  ANYSHMEM_OUTLINE MaskReason verdict(const Round& round, unsigned rank) {
    const Buffer& buffer = round.buffer;
    if (device::load_relaxed(&buffer.statuses[rank].is_dead) != 0) return MaskReason::kDead;
    const std::uint64_t now = device::now_ns();
    if (now - looked_at_ < buffer.patience_ns / kLooks) return MaskReason::kNone;
    looked_at_ = now;
    ANYSHMEM_NO_UNROLL
    for (unsigned other = 0; other < buffer.size; ++other) {
      send_word(round, other, buffer.peers[other].buffer.direct, buffer.pulse_at(buffer.rank), now);
    }
    const std::uint64_t pulse = device::load_relaxed(word_at(buffer, buffer.pulse_at(rank)));
    silences_ = pulse == pulse_ ? silences_ + 1 : 0;
    pulse_ = pulse;
    return silences_ == kLooks ? MaskReason::kSilent : MaskReason::kNone;
  }

 private:
  static constexpr unsigned kLooks = 4;

  std::uint64_t looked_at_ = device::now_ns();
  std::uint64_t pulse_ = 0;
  unsigned silences_ = 0;
};

/// Unless the rank's flag arrives as expected, the rank ends up masked. A flag that is `relayed`
/// was meant for the holder of the rank's parcel. Returns false if the job has failed.
ANYSHMEM_OUTLINE bool await_slowly(const Round* round, unsigned rank, const std::uint64_t* at,
                                   std::uint64_t flag, bool is_relayed) {
  device::save_own_registers(&await_slowly);
  const Buffer& buffer = round->buffer;
  Patience patience;
  MaskReason reason = MaskReason::kNone;
  std::uint64_t seen = 0;
  const auto is_settled = [&] {
    seen = device::load_acquire(at);
    const auto lead = std::int32_t(epoch_of(seen) - epoch_of(flag));
    if (lead > 0) reason = MaskReason::kWentOn;
    if (lead < 0 && buffer.patience_ns != 0) reason = patience.verdict(*round, rank);
    return lead == 0 || reason != MaskReason::kNone;
  };
  spin({name_of(*round)}, is_settled, [&] {
    return ErrorRecord{Cause::kRankStalled, std::uint64_t(buffer.peers[rank].buffer.pe), rank};
  });
  if ((is_relayed ? seen & ~kMasksYou : seen) == flag) return true;
  const bool has_arrived = epoch_of(seen) == epoch_of(flag);
  if (has_arrived && (seen & kMasksYou) != 0 && !is_relayed) {
    mask(buffer, rank, Mask::kTheirs, MaskReason::kWentOn);
    return true;
  }
  if (has_arrived) report_disagreement(*round, rank, flag);
  mask(buffer, rank, Mask::kOurs, reason);
  if (reason == MaskReason::kNone) {
    device::store_relaxed(&buffer.progress->has_failed, 1U);
    return false;
  }
  // This may be our last round for a while, and the rank must learn how far we have come.
  send_word(*round, rank, buffer.peers[rank].buffer.direct,
            buffer.flag_at(epoch_of(flag), buffer.rank), flag | kMasksYou);
  return true;
}

/// The flag at `early` will do in place of the one `at`. Returns false if the job has failed.
ANYSHMEM_DEVICE_INLINE bool await_flag(const Round& round, unsigned rank, std::uint64_t flag,
                                       const std::uint64_t* at, const std::uint64_t* early,
                                       bool is_relayed) {
  ANYSHMEM_NO_UNROLL
  for (unsigned tries = 0; tries < kFlagTries; ++tries) {
    // Pairs with the fence in send_flag().
    if (device::load_acquire(tries % 16 == 15 ? at : early) == flag) return true;
    device::relax();
  }
  return await_slowly(&round, rank, at, flag, is_relayed);
}

/// What a work-group waits for. A rank may announce the head of its parcel before the rest.
enum class Part { kHead, kAll };

/// By a work-group. Every rank that is not masked afterwards has sent that part, unless some thread
/// gets false because the job has failed.
ANYSHMEM_DEVICE_INLINE bool await_flags(const Round& round, std::uint64_t flag,
                                        Part part = Part::kAll, bool is_timed = true) {
  const Buffer& buffer = round.buffer;
  is_timed = is_timed && round.waited_ns != nullptr;
  const std::uint64_t start = is_timed ? device::now_ns() : 0;
  bool goes_on = true;
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < buffer.size; rank += blockDim.x) {
    Peer& peer = buffer.peers[rank];
    const std::uint64_t* relayed = nullptr;
    if (!round.is_small) {
      if (peer.mask == Mask::kOurs) continue;
      if (ExpertCall(round.terms[Term::kCall]) != ExpertCall::kCombine) relayed = peer.relayed_flag;
    }
    const std::uint64_t* at = word_at(buffer, buffer.flag_at(epoch_of(flag), rank));
    const std::uint64_t* early =
        part == Part::kHead ? word_at(buffer, buffer.head_flag_at(epoch_of(flag), rank)) : at;
    goes_on = await_flag(round, rank, flag, at, early, false) && goes_on;
    if (!round.is_small && peer.mask == Mask::kTheirs && device::load_relaxed(at) == flag) {
      peer.mask = Mask::kNone;
    }
    // Only the flag in the holder follows the parcel.
    if (relayed != nullptr && peer.mask == Mask::kNone) {
      at = relayed + epoch_of(flag) % kSets * buffer.size;
      goes_on = await_flag(round, rank, flag, at, at, true) && goes_on;
    }
    if (is_timed) round.waited_ns[rank] += std::int64_t(device::now_ns() - start);
  }
  return goes_on;
}

}  // namespace anyshmem::detail::experts
