// How a round ends: the last of its senders raises a flag in every rank, and one work-group waits
// for theirs. So a grid need not be resident at once, and waiting kernels cannot fill a GPU that
// ranks share. Only in a small call do the receivers wait themselves. They come after the senders
// in the grid, and take at most a quarter of this PE's share.
#pragma once

#include "kernels/experts/batch.hpp"
#include "kernels/experts/waits.hpp"
#include "kernels/last_group.hpp"

namespace anyshmem::detail::experts {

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
  return std::uint64_t{epoch} << 32 | std::uint32_t((round.digest ^ routing) << 1);
}

ANYSHMEM_DEVICE_INLINE void send_flag(const Round& round, unsigned rank, unsigned offset,
                                      std::uint64_t flag) {
  const Peer& peer = round.buffer.peers[rank];
  std::byte* mapped = peer.buffer.direct;
  const std::uint64_t word =
      peer.mask == Mask::kOurs && round.buffer.patience_ns != 0 ? flag | kMasksYou : flag;
  device::fence(state().one_gpu);  // Acquires what the work-groups have stored, and releases it.
  send_word(round, rank, mapped, offset, word);
}

ANYSHMEM_DEVICE_INLINE void send_flags(const Round& round, unsigned offset, std::uint64_t flag) {
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < round.buffer.size; rank += blockDim.x) {
    send_flag(round, rank, offset, flag);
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

/// A receiving work-group's view of its round, and its Steps.
class Receiver {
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
    if (round_.is_small && !await_flags(round_, flag_, part, group() == 0)) has_failed() = true;
  }

  /// Of the work-group, for whoever has set it before the wait.
  ANYSHMEM_DEVICE_INLINE static bool& has_failed() {
    __shared__ bool shared;
    return shared;
  }

  /// After the last wait. Our own flag has shown that all senders have read the epoch, so the last
  /// receiver can advance it.
  ANYSHMEM_DEVICE_INLINE void end_waiting() const {
    if (!round_.is_fused()) return;
    kernels::let_successor_start();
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

/// By one thread, between rounds. A rank that was masked has fallen behind those that masked it,
/// and their flags say by how much.
ANYSHMEM_INLINE void catch_up(const Buffer& buffer) {
  std::uint32_t epoch = buffer.progress->epoch;
  for (unsigned i = 0; i < kSets * buffer.size; ++i) {
    const std::uint64_t flag = device::load_relaxed(word_at(buffer, buffer.flag_at(0, i)));
    if ((flag & kMasksYou) != 0 && std::int32_t(epoch_of(flag) - epoch) >= 0)
      epoch = epoch_of(flag) + 1;
  }
  buffer.progress->epoch = epoch;
}

/// Whether a rank has gone on without this one, and so may be using the round's set again.
ANYSHMEM_INLINE bool has_gone_on(const Buffer& buffer, unsigned rank, std::uint32_t epoch) {
  if (buffer.patience_ns == 0) return false;
  const std::uint64_t later =
      device::load_relaxed(word_at(buffer, buffer.flag_at(epoch + 2, rank)));
  return std::int32_t(epoch_of(later) - epoch) > 0;
}

}  // namespace anyshmem::detail::experts
