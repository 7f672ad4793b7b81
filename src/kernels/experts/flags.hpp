// How a round ends: the last of its senders raises a flag in every rank, and one work-group waits
// for theirs. So a grid need not be resident at once, and waiting kernels cannot fill a GPU that
// ranks share. Only in a small call do the receivers wait themselves. They come after the senders
// in the grid, and take at most a quarter of this PE's share.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

#include "backend/launch.hpp"
#include "kernels/experts/batch.hpp"
#include "kernels/permit_checks.hpp"

namespace anyshmem::detail::experts {

/// A slow wait ends some microseconds late, so a GPU polls for about 100 us first.
inline constexpr unsigned kFlagTries = device::kIsGpu ? 300 : kEagerTries;

ANYSHMEM_INLINE const char* name_of(const Round& round) {
  const auto call = ExpertCall(round.terms[Term::kCall]);
  return call == ExpertCall::kCombine ? "combine" : "dispatch";
}

ANYSHMEM_OUTLINE void report(const char* call, Cause cause, std::uint64_t a, std::uint64_t b,
                             std::uint64_t c, std::uint64_t d) {
  device::save_own_registers(&report);
  report_in_job(*state().job, call, {cause, a, b, c, d});
}

ANYSHMEM_INLINE void report_missing_row(const Round& round, std::uint64_t row,
                                        std::uint64_t capacity) {
  report(name_of(round), Cause::kTooManyRows, round.buffer.rank, ~std::uint64_t{0}, row + 1,
         capacity);
}

ANYSHMEM_DEVICE_INLINE void stamp(const Round& round, unsigned index, int group = -1) {
  if (round.stamps != nullptr && threadIdx.x == 0 && (group < 0 || int(blockIdx.x) == group)) {
    round.stamps[index] = device::now_ns();
  }
}

/// Returns false if a graph has outlived the exchange.
ANYSHMEM_DEVICE_INLINE bool enter(const Permit& permit) {
  const bool exists = kernels::holds(permit);
  kernels::await_predecessor();
  return exists;
}

ANYSHMEM_INLINE std::uint32_t epoch_of(std::uint64_t flag) { return std::uint32_t(flag >> 32); }
ANYSHMEM_INLINE const std::uint64_t* word_at(const Buffer& buffer, unsigned offset) {
  return reinterpret_cast<const std::uint64_t*>(buffer.own(offset));
}

ANYSHMEM_INLINE void add_traffic(std::uint64_t& counter, std::uint64_t bytes) {
  device::atomic(AtomicOp::kAdd, &counter, bytes);
}

/// The word takes effect after what the proxy was given for that rank before.
ANYSHMEM_OUTLINE void send_by_proxy(const Round* round, unsigned rank, unsigned offset,
                                    std::uint64_t word) {
  device::save_own_registers(&send_by_proxy);
  proxied_atomic({name_of(*round)}, round->buffer.peers[rank].buffer + offset,
                 {AtomicOp::kSet, 8, false, word, 0}, true);
}

ANYSHMEM_OUTLINE void put_by_proxy(const Round* round, const Target* to, std::uint64_t offset,
                                   const void* from, std::uint64_t bytes) {
  device::save_own_registers(&put_by_proxy);
  const Target at = *to + offset;
  device::fence(false);  // The proxy may read what this thread has acquired.
  submit({name_of(*round)},
         {Opcode::kPut, {}, 0, false, false, at.pe, at.offset, address_of(from), bytes});
}

ANYSHMEM_INLINE void send_word(const Round& round, unsigned rank, std::byte* mapped,
                               unsigned offset, std::uint64_t word) {
  if (mapped == nullptr) return send_by_proxy(&round, rank, offset, word);
  device::store_relaxed(reinterpret_cast<std::uint64_t*>(mapped + offset), word);
}

ANYSHMEM_INLINE void mask(const Buffer& buffer, unsigned rank, MaskReason reason) {
  buffer.peers[rank].is_masked = 1;
  device::store_relaxed(&buffer.progress->has_masked, 1U);
  device::store_relaxed(reinterpret_cast<std::uint32_t*>(&buffer.statuses[rank].masked_for),
                        std::uint32_t(reason));
}

ANYSHMEM_INLINE void report_disagreement(const Round& round, unsigned rank, std::uint32_t epoch) {
  const Buffer& buffer = round.buffer;
  const Terms& ours = buffer.progress->terms[epoch % kSets];
  ANYSHMEM_NO_UNROLL
  for (unsigned term = 0; term < unsigned(Term::kCount); ++term) {
    const Target at =
        buffer.peers[rank].buffer + (address_of(&ours.values[term]) - address_of(buffer.progress));
    const auto theirs = at.direct != nullptr
                            ? device::load_relaxed(reinterpret_cast<std::uint32_t*>(at.direct))
                            : std::uint32_t(proxied_read({name_of(round)}, at, 4).words[0]);
    const std::uint32_t own = device::load_relaxed(&ours.values[term]);
    if (theirs == own && Term(term) != Term::kRouting) continue;
    return report(name_of(round), Cause::kRanksDisagree, std::uint64_t{buffer.rank} << 32 | rank,
                  term, own, theirs);
  }
}

/// Decides when a rank has been silent for too long. One that is only waiting for a third rank
/// sends pulses, or else one death would make the survivors mask each other.
class Patience {
 public:
  ANYSHMEM_INLINE MaskReason verdict(const Round& round, unsigned rank) {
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

/// Unless the rank's flag arrives as expected, the rank ends up masked: nothing of it is then read.
ANYSHMEM_OUTLINE void await_slowly(const Round* round, unsigned rank, const std::uint64_t* at,
                                   std::uint64_t flag) {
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
  if (seen == flag) return;
  if (epoch_of(seen) == epoch_of(flag)) report_disagreement(*round, rank, epoch_of(flag));
  mask(buffer, rank, reason);
}

/// What a work-group waits for. A rank may announce the head of its parcel before the rest.
enum class Part { kHead, kAll };

/// By a work-group. Every rank that is not masked afterwards has sent that part.
ANYSHMEM_DEVICE_INLINE void await_flags(const Round& round, std::uint64_t flag,
                                        Part part = Part::kAll, bool is_timed = true) {
  const Buffer& buffer = round.buffer;
  is_timed = is_timed && round.waited_ns != nullptr;
  const std::uint64_t start = is_timed ? device::now_ns() : 0;
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < buffer.size; rank += blockDim.x) {
    const std::uint64_t* at = word_at(buffer, buffer.flag_at(epoch_of(flag), rank));
    if (!round.is_small) {
      const Peer& peer = buffer.peers[rank];
      if (peer.is_masked != 0) continue;
      // Only the flag in the holder follows the parcel. Every round has one there.
      if (peer.relayed_flag != nullptr &&
          ExpertCall(round.terms[Term::kCall]) != ExpertCall::kCombine) {
        at = peer.relayed_flag + epoch_of(flag) % kSets * buffer.size;
      }
    }
    const std::uint64_t* early =
        part == Part::kHead ? word_at(buffer, buffer.head_flag_at(epoch_of(flag), rank)) : at;
    unsigned tries = 0;
    // Pairs with the fence in send_flags().
    while (device::load_acquire(tries % 16 == 15 ? at : early) != flag && ++tries != kFlagTries) {
      device::relax();
    }
    if (tries == kFlagTries) await_slowly(&round, rank, at, flag);
    if (is_timed) round.waited_ns[rank] += std::int64_t(device::now_ns() - start);
  }
}

/// Returns true in the last of so many work-groups to finish.
ANYSHMEM_DEVICE_INLINE bool finishes_last(Progress& progress, unsigned groups) {
  __shared__ bool is_last;
  device::sync_group();
  if (groups == 1) return true;
  if (threadIdx.x == 0) {
    device::fence(true);  // Releases the group's stores to the last one, whose fence is wider.
    is_last = atomicAdd(&progress.finished, 1U) == groups - 1;
    if (is_last) device::store_relaxed(&progress.finished, 0U);
  }
  device::sync_group();
  return is_last;
}

/// The first work-group leaves the round's terms where a rank that disagrees can read them.
ANYSHMEM_DEVICE_INLINE void show_terms(const Round& round, std::uint32_t epoch,
                                       std::uint32_t routing) {
  if (blockIdx.x != 0) return;
  ANYSHMEM_NO_UNROLL
  for (unsigned term = threadIdx.x; term < unsigned(Term::kCount); term += blockDim.x) {
    device::store_relaxed(&round.buffer.progress->terms[epoch % kSets].values[term],
                          Term(term) == Term::kRouting ? routing : round.terms.values[term]);
  }
}

/// `routing` is the epoch of the dispatch that made the call's routing, or 0.
ANYSHMEM_INLINE std::uint64_t flag_of(const Round& round, std::uint32_t epoch,
                                      std::uint32_t routing) {
  return std::uint64_t{epoch} << 32 | (round.digest ^ routing);
}

/// Masked ranks get the flag too: it tells them that they are left behind.
ANYSHMEM_DEVICE_INLINE void send_flags(const Round& round, unsigned offset, std::uint64_t flag) {
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < round.buffer.size; rank += blockDim.x) {
    std::byte* mapped = round.buffer.peers[rank].buffer.direct;
    device::fence(state().one_gpu);  // Acquires what the work-groups have stored, and releases it.
    send_word(round, rank, mapped, offset, flag);
  }
}

/// By the last of the senders.
ANYSHMEM_DEVICE_INLINE void raise_flags(const Round& round, std::uint64_t flag) {
  const Buffer& buffer = round.buffer;
  send_flags(round, buffer.flag_at(epoch_of(flag), buffer.rank), flag);
  if (threadIdx.x != 0 || round.is_fused()) return;
  device::store_relaxed(&buffer.progress->epoch, epoch_of(flag) + 1);
  device::store_relaxed(&buffer.progress->flags[round.lane], flag);
}

/// A receiving work-group's view of its round.
class Receiver : public Steps {
 public:
  /// `made_in` is where the call's routing has its epoch, or null for a new routing.
  ANYSHMEM_DEVICE_INLINE Receiver(const Round& round, const std::uint32_t* made_in)
      : round_(round),
        flag_(round.is_fused() ? flag_of(round, device::load_relaxed(&round.buffer.progress->epoch),
                                         made_in != nullptr ? *made_in : 0)
                               : device::load_relaxed(&round.buffer.progress->flags[round.lane])) {}

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint32_t epoch() const { return epoch_of(flag_); }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned group() const {
    return blockIdx.x - round_.senders;
  }

  /// The work-group must synchronize after this.
  ANYSHMEM_DEVICE_INLINE void await(Part part = Part::kAll) const {
    if (round_.is_small) await_flags(round_, flag_, part, group() == 0);
  }

  /// After the last wait. Our own flag has shown that all senders have read the epoch, so the last
  /// receiver can advance it.
  ANYSHMEM_DEVICE_INLINE void end_waiting() const {
    if (!round_.is_fused()) return;
    if ((round_.tune >> 17 & 1) == 0) kernels::let_successor_start();
    if (threadIdx.x != blockDim.x - 1) return;
    Progress& progress = *round_.buffer.progress;
    if (atomicAdd(&progress.receivers, 1U) != gridDim.x - round_.senders - 1) return;
    device::store_relaxed(&progress.receivers, 0U);
    device::store_relaxed(&progress.epoch, epoch() + 1);
  }

 private:
  const Round& round_;
  std::uint64_t flag_;
};

/// Whether a rank has gone on without this one, and so may be using the round's set again.
ANYSHMEM_INLINE bool has_gone_on(const Buffer& buffer, unsigned rank, std::uint32_t epoch) {
  if (buffer.patience_ns == 0) return false;
  const std::uint64_t later =
      device::load_relaxed(word_at(buffer, buffer.flag_at(epoch + 2, rank)));
  return std::int32_t(epoch_of(later) - epoch) > 0;
}

}  // namespace anyshmem::detail::experts
