// The fenced rounds of a channel, and the stages through which plain data travels between them.
//
// What a member stores in a peer's stage before a round, the peer reads after it. Stages alternate
// with the epoch, so that member may fill the next one meanwhile.
#pragma once

#include <anyshmem/detail/coll/transfer.hpp>

#include "kernels/channel.hpp"

namespace anyshmem::detail::kernels {

/// Bytes to be copied to a place in this PE or in a peer.
struct Move {
  Target to;
  const std::byte* from;
  std::size_t bytes;

  ANYSHMEM_DEVICE_INLINE static Move mapped(std::byte* to, const std::byte* from,
                                            std::size_t bytes) {
    return {{to, 0, 0}, from, to != from ? bytes : 0};
  }
};

/// What a wave copies at a time. A CPU prefers long runs.
inline constexpr std::size_t kMoveTile = device::kIsGpu ? kTileBytes : 1 << 20;

ANYSHMEM_OUTLINE void move_tile(std::byte* to, const std::byte* from, unsigned bytes) {
  if (Wave::rank() == 0) {
    note_access(AccessKind::kLoad, from, bytes);
    note_access(AccessKind::kStore, to, bytes);
  }
  copy<Source::kPeer>(Wave{}, to, from, bytes);
}

ANYSHMEM_OUTLINE void move_by_proxy(Move move) {
  proxied_transfer(Thread{}, {ANYSHMEM_CHANNEL_CALL}, Opcode::kPut, move.to, move.from, move.bytes,
                   Completion::kAtQuiet);
}

class Stages : public Channel {
 public:
  ANYSHMEM_DEVICE_INLINE explicit Stages(const ChannelCall& call) : Channel(call) {}

  /// Where this member leaves data for a peer in the coming round.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Target outgoing(int peer) const {
    return team.members()[peer].record + stage_at(call.layout.rank, epoch);
  }
  /// Where a peer has left data in the round that has just ended.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE const std::byte* incoming(int peer) const {
    return team.at<std::byte>(stage_at(peer, epoch - 1));
  }

  /// Carries out `move_for(member)` for all members, or only for one. None is longer than `most`.
  /// Neighbouring waves address different members, and each member starts with its successor.
  template <class MoveFor>
  ANYSHMEM_DEVICE_INLINE void move_all(std::size_t most, MoveFor move_for, int only = -1) const {
    const unsigned count = only < 0 ? call.layout.size : 1;
    const Participant wave = copier_of(Workgroup{}, {});
    const std::size_t step = wave.count / count * kMoveTile;
    const unsigned rest = wave.count % count;
    unsigned turn = wave.index % count;
    ANYSHMEM_NO_UNROLL
    for (std::size_t at = wave.index / count * kMoveTile; at < most;) {
      const unsigned after = call.layout.rank + 1 + turn;
      const Move move = move_for(only >= 0 ? only : int(after < count ? after : after - count));
      if (move.to.direct != nullptr && at < move.bytes) {
        move_tile(move.to.direct + at, move.from + at, smaller(kMoveTile, move.bytes - at));
      } else if (at == 0 && move.bytes != 0 && Wave::rank() == 0) {
        move_by_proxy(move);
      }
      turn += rest;
      at += turn < count ? step : step + kMoveTile;
      turn -= turn < count ? 0 : count;
    }
  }

  /// A round, in which one thread sends each peer `offers_for(peer)`, and one calls
  /// `take(member, offers)` for each member. If it `releases`, the peers see the earlier moves
  /// afterwards. Returns false if they are in another call, or if the job has failed.
  template <class OffersFor, class Take>
  ANYSHMEM_DEVICE_INLINE bool round(bool releases, OffersFor offers_for, Take take) {
    const int size = call.layout.size;
    const int first = int(threadIdx.x);
    const int threads = int(blockDim.x);
    if (releases && !call.layout.one_node) {
      drain(Workgroup{}, {ANYSHMEM_CHANNEL_CALL});
    } else {
      Workgroup::sync();
    }
    if (releases && first < size) device::fence(call.layout.one_node && state().one_gpu);
    ANYSHMEM_NO_UNROLL
    for (int peer = first; peer < size; peer += threads) {
      if (peer != call.layout.rank) send_header<false>(peer, offers_for(peer));
    }
    bool in_step = true;
    ANYSHMEM_NO_UNROLL
    for (int member = first; member < size && in_step; member += threads) {
      Offers offers = offers_for(member);
      in_step = member == call.layout.rank || receive_header<true>(member, offers);
      take(member, offers);
    }
    in_step = __syncthreads_and(in_step) != 0;
    advance();
    return in_step;
  }

  ANYSHMEM_DEVICE_INLINE bool round(bool releases) {
    return round(
        releases, [](int /*peer*/) { return Offers{}; }, [](int /*member*/, Offers /*none*/) {});
  }

  /// Runs the body of a kernel, between the opening and the closing that all share.
  template <class Body>
  ANYSHMEM_DEVICE_INLINE static void run(const ChannelCall& call, Body body) {
    if (!holds(call.permit)) return;
    Stages stages(call);
    stages.enter();
    // The last wave has the least to do before the first round.
    if (threadIdx.x == blockDim.x - 1) stages.claim();
    body(stages);
    Workgroup::sync();
    stages.leave();
  }

 private:
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned stage_at(int sender, std::uint32_t round) const {
    return call.layout.stages_at + (sender * 2 + round % 2) * call.layout.stage_bytes;
  }
};

}  // namespace anyshmem::detail::kernels
