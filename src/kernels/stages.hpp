// The fenced rounds of a channel, and the stages through which plain data travels between them.
//
// What a member stores in a peer's stage before a round, the peer reads after it. Stages alternate
// with the epoch, so that member may fill the next one meanwhile.
#pragma once

#include <anyshmem/detail/coll/transfer.hpp>

#include "kernels/channel.hpp"

namespace anyshmem::detail::kernels {

inline constexpr unsigned kBulkThreads = 512;
#define ANYSHMEM_BULK_KERNEL __global__ __launch_bounds__(kBulkThreads, 2) void

/// What a work-group keeps of each member in its shared memory, since every round empties its
/// cache.
struct MemberTable {
  std::byte* channels[kMaxChannelMembers];  ///< Null where only the proxy reaches them.
  /// How far the member's array, or its stage, lies from our own array.
  std::int64_t sources[kMaxChannelMembers];
  std::int64_t dests[kMaxChannelMembers];
  bool has_failed;
};

ANYSHMEM_DEVICE_INLINE MemberTable& member_table() {
  __shared__ MemberTable table;
  return table;
}

/// Bytes to be copied to a place in this PE or in a peer.
struct Move {
  std::byte* to;  ///< Null for a peer that is not mapped.
  const std::byte* from;
  std::size_t bytes;
  unsigned stage_at = 0;  ///< In that peer's channel.
};

/// What a wave copies at a time. A CPU prefers long runs.
inline constexpr std::size_t kMoveTile = device::kIsGpu ? kTileBytes : 1 << 20;

ANYSHMEM_OUTLINE void move_tile(std::byte* to, const std::byte* from, unsigned bytes) {
  copy<Source::kPeer>(Wave{}, to, from, bytes);
}

ANYSHMEM_OUTLINE void move_by_proxy(const Team* team, int peer, Move move) {
  device::save_own_registers(&move_by_proxy);
  proxied_transfer(Thread{}, {ANYSHMEM_CHANNEL_CALL}, Opcode::kPut,
                   team->members()[peer].record + move.stage_at, move.from, move.bytes,
                   Completion::kAtQuiet);
}

ANYSHMEM_OUTLINE void send_by_proxy(const Team* team, int peer, unsigned at, Packet packet) {
  device::save_own_registers(&send_by_proxy);
  proxied_write({ANYSHMEM_CHANNEL_CALL}, team->members()[peer].record + at,
                bit_cast<Payload>(packet), sizeof packet);
}

/// The first round of a call has two packets after the signature.
inline constexpr unsigned kOpeningPackets = kSignaturePackets + 2;

class Stages : public Channel {
 public:
  ANYSHMEM_DEVICE_INLINE explicit Stages(const ChannelCall& call) : Channel(call) {}

  /// A move to where this member leaves data for a peer in the coming round, or `skip` bytes on.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Move outgoing(int peer, const std::byte* from,
                                                     std::size_t bytes, unsigned skip = 0) const {
    std::byte* channel = member_table().channels[peer];
    const unsigned at = stage_at(call.layout.rank, epoch) + skip;
    return {channel != nullptr ? channel + at : nullptr, from, peer != call.layout.rank ? bytes : 0,
            at};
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
    const Participant wave = this_wave();
    const std::size_t step = wave.count / count * kMoveTile;
    const unsigned rest = wave.count % count;
    unsigned turn = wave.index % count;
    ANYSHMEM_NO_UNROLL
    for (std::size_t at = wave.index / count * kMoveTile; at < most;) {
      const unsigned after = call.layout.rank + 1 + turn;
      const int member = only >= 0 ? only : int(after < count ? after : after - count);
      const Move move = move_for(member);
      if (move.to == nullptr) {
        if (at == 0 && move.bytes != 0 && Wave::rank() == 0) move_by_proxy(&team, member, move);
      } else if (at < move.bytes && move.to != move.from) {
        move_tile(move.to + at, move.from + at, smaller(kMoveTile, move.bytes - at));
      }
      turn += rest;
      at += turn < count ? step : step + kMoveTile;
      turn -= turn < count ? 0 : count;
    }
  }

  /// The first round, in which a member tells each other `offer(member, 0)` and `offer(member, 1)`.
  /// Some thread calls `take(member, k, value)` for each that it is told, by itself too. If it
  /// `releases`, the peers see the earlier moves afterwards. Returns whether every `take` returned
  /// true, and the call has not failed.
  template <bool kOneNode = false, class Offer, class Take>
  ANYSHMEM_DEVICE_INLINE bool open(bool releases, Offer offer, Take take) {
    if (releases) complete_moves<kOneNode>();
    const bool holds = exchange<kOneNode, kOpeningPackets>(releases, offer, take);
    // Any sooner, two kernels that wait for a late peer could leave another team's call no room.
    let_successor_start();
    return holds;
  }

  /// A later round. Returns false if the call has failed.
  template <bool kOneNode = false>
  ANYSHMEM_DEVICE_INLINE bool round(bool releases) {
    complete_moves<kOneNode>();
    return exchange<kOneNode, 1>(
        releases, [](int /*member*/, unsigned /*k*/) { return std::uint64_t{0}; },
        [](int /*member*/, unsigned /*k*/, std::uint64_t /*value*/) { return true; });
  }

  /// Whether a member is in another call, or the job has failed.
  ANYSHMEM_DEVICE_INLINE static bool has_failed() { return member_table().has_failed; }

  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_member(Visit visit) const {
    ANYSHMEM_NO_UNROLL
    for (int member = threadIdx.x; member < call.layout.size; member += blockDim.x) visit(member);
  }

  /// Runs the body of a kernel, between the steps that all share.
  template <class Body>
  ANYSHMEM_DEVICE_INLINE static void run(const ChannelCall& call, Body body) {
    if (!holds(call.permit)) return;
    Stages stages(call);
    MemberTable& table = member_table();
    stages.for_each_member([&](int member) {
      const Member& theirs = stages.team.members()[member];
      table.channels[member] = theirs.record.direct;
      table.sources[member] = table.dests[member] = theirs.peer_offset;
    });
    if (threadIdx.x == 0) table.has_failed = false;
    Workgroup::sync();
    stages.enter(false);
    // The last wave has the least to do before the first round.
    if (threadIdx.x == blockDim.x - 1) stages.claim();
    body(stages);
    stages.leave();
  }

 private:
  /// kOneNode leaves out the code for peers that are not mapped.
  template <bool kOneNode>
  ANYSHMEM_DEVICE_INLINE void complete_moves() const {
    kOneNode || call.layout.one_node ? Workgroup::sync()
                                     : drain(Workgroup{}, {ANYSHMEM_CHANNEL_CALL});
  }

  template <bool kOneNode, unsigned kPackets, class Offer, class Take>
  ANYSHMEM_DEVICE_INLINE bool exchange(bool releases, Offer offer, Take take) {
    const unsigned packets = call.layout.size * kPackets;
    const auto part = [&](int member, unsigned k) -> std::uint64_t {
      return k < kSignaturePackets ? signature_part(k) : offer(member, k - kSignaturePackets);
    };
    bool holds = true;
    if (threadIdx.x < packets) {
      if (releases) device::fence(call.layout.one_node && state().one_gpu);
      ANYSHMEM_NO_UNROLL
      for (unsigned i = threadIdx.x; i < packets; i += blockDim.x) {
        const int peer = int(i / kPackets);
        if (peer == call.layout.rank) continue;
        const Packet packet = Packet::of(part(peer, i % kPackets), epoch);
        const unsigned at = header_at(call.layout.rank, i % kPackets);
        std::byte* channel = member_table().channels[peer];
        kOneNode || channel != nullptr ? packet.store(channel + at)
                                       : send_by_proxy(&team, peer, at, packet);
      }
      ANYSHMEM_NO_UNROLL
      for (unsigned i = threadIdx.x; i < packets; i += blockDim.x) {
        const int member = int(i / kPackets);
        const unsigned k = i % kPackets;
        std::uint64_t value = part(member, k);
        if (member != call.layout.rank && !receive_header(member, k, value)) {
          member_table().has_failed = true;
          holds = false;
        } else if (k >= kSignaturePackets) {
          holds &= take(member, k - kSignaturePackets, value);
        }
      }
    }
    holds = __syncthreads_and(holds) != 0;
    advance();
    return holds;
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned stage_at(int sender, std::uint32_t round) const {
    return call.layout.stages_at + (sender * 2 + round % 2) * call.layout.stage_bytes;
  }
};

}  // namespace anyshmem::detail::kernels
