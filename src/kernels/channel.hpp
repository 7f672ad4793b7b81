// A work-group's use of its channel. The rounds are those of coll/rounds.hpp, but the layout comes
// from the kernel's arguments, so the only load before the first store is that of the epoch.
#pragma once

#include <anyshmem/detail/coll/rounds.hpp>

#include "backend/launch.hpp"
#include "kernels/channel_call.hpp"
#include "kernels/permit_checks.hpp"

namespace anyshmem::detail::kernels {

#define ANYSHMEM_CHANNEL_CALL "a collective on a stream"

/// Two words of an inbox, which carry 8 bytes.
struct Packet {
  std::uint64_t words[2];

  ANYSHMEM_INLINE static Packet of(std::uint64_t data, std::uint32_t epoch) {
    const std::uint64_t stamp = std::uint64_t{epoch} << 32;
    return {{stamp | std::uint32_t(data), stamp | data >> 32}};
  }
  ANYSHMEM_INLINE static Packet load(const std::byte* from) {
    Packet packet;
    device::load_pair(reinterpret_cast<const std::uint64_t*>(from), packet.words);
    return packet;
  }
  ANYSHMEM_INLINE void store(std::byte* to) const {
    device::store_pair(reinterpret_cast<std::uint64_t*>(to), words[0], words[1]);
  }
  [[nodiscard]] ANYSHMEM_INLINE std::uint64_t data() const {
    return std::uint32_t(words[0]) | words[1] << 32;
  }
  /// Zero once both words have arrived.
  [[nodiscard]] ANYSHMEM_INLINE std::uint32_t stale(std::uint32_t epoch) const {
    return (std::uint32_t(words[0] >> 32) ^ epoch) | (std::uint32_t(words[1] >> 32) ^ epoch);
  }
};

/// The slow path of a receive, for packets that follow each other.
ANYSHMEM_OUTLINE void await_packets(const Team* team, const std::byte* first, unsigned count,
                                    std::uint32_t epoch) {
  device::save_own_registers(&await_packets);
  ANYSHMEM_NO_UNROLL
  for (unsigned word = 0; word < 2 * count; ++word) {
    await_word(ANYSHMEM_CHANNEL_CALL, team, reinterpret_cast<const std::uint64_t*>(first) + word,
               epoch);
  }
}

/// What a member tells another as it enters a call, after the signature.
using Offers = Payload;

class Channel {
 public:
  /// The signature and the Offers.
  static constexpr unsigned kHeaderPackets = 4;

  const ChannelCall& call;
  Team& team;
  std::uint32_t epoch = 0;  ///< Of the round that is being sent.

  ANYSHMEM_DEVICE_INLINE explicit Channel(const ChannelCall& call)
      : call(call), team(*device::in_global(reinterpret_cast<Team*>(call.layout.own + offset()))) {}

  /// Up to here the kernel may run beside its predecessor on the stream.
  ANYSHMEM_DEVICE_INLINE void enter() {
    await_predecessor();
    epoch = device::load_relaxed(&team.epoch);
    if (call.plan.early > 1) let_successor_start();
  }

  /// Of this channel, from the first one.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned offset() const {
    return blockIdx.x * call.layout.channel_bytes;
  }
  /// Where this channel's share of the work begins, and its bytes.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::size_t begin() const {
    return blockIdx.x * call.plan.share;
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::size_t length() const {
    return smaller(call.plan.share, call.bytes - begin());
  }

  /// The offset of a sender's slot in an inbox.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned slot_at(int sender) const {
    return Team::word_at(call.layout.inbox_at, call.layout.slot_words, epoch, sender, 0);
  }

  /// One thread marks the channel as in use.
  ANYSHMEM_DEVICE_INLINE void claim() const {
    if (device::atomic(AtomicOp::kSwap, &team.in_use, 1U) != 0) report({Cause::kSecondCaller});
  }
  ANYSHMEM_DEVICE_INLINE void report(const ErrorRecord& problem) const {
    report_in_job(*team.job, ANYSHMEM_CHANNEL_CALL, problem);
  }

  /// After a fence, the first word releases to the peer's receive_header().
  template <bool kMapped>
  ANYSHMEM_DEVICE_INLINE void send_header(int peer, Offers offers) const {
    const std::uint64_t data[kHeaderPackets]{call.signature.header(), call.signature.size,
                                             offers.words[0], offers.words[1]};
    std::byte* record = team.members()[peer].record.direct;
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kHeaderPackets; ++k) {
      const Packet packet = Packet::of(data[k], epoch);
      const unsigned at = slot_at(call.layout.rank) + k * sizeof packet;
      if (kMapped || record != nullptr) {
        packet.store(record + at);
      } else {
        send_to_unmapped(&team, peer, at, packet);
      }
    }
  }

  /// Returns false if the peer is in another call, or if the job has failed.
  template <bool kAcquire>
  ANYSHMEM_DEVICE_INLINE bool receive_header(int peer, Offers& offers) const {
    const std::byte* slot = team.at<std::byte>(slot_at(peer));
    Packet packets[kHeaderPackets];
    bool complete = false;
    const auto arrived = [&] {
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kHeaderPackets; ++k) packets[k] = Packet::load(slot + k * 16);
      if (kAcquire)
        packets[0].words[0] = device::load_acquire(team.at<std::uint64_t>(slot_at(peer)));
      std::uint32_t stale = 0;
      ANYSHMEM_UNROLL
      for (const Packet& packet : packets) stale |= packet.stale(epoch);
      return complete = stale == 0;
    };
    poll_then_wait<0>(arrived, [&] {
      await_packets(&team, slot, kHeaderPackets, epoch);
      arrived();
    });
    offers = {{packets[2].data(), packets[3].data()}};
    const Signature& ours = call.signature;
    if (!complete || (packets[0].data() == ours.header() && packets[1].data() == ours.size)) {
      return complete;
    }
    report({Cause::kMismatch, packets[0].data() << 32 | ours.header(), ours.size, packets[1].data(),
            std::uint64_t(team.members()[peer].record.pe)});
    return false;
  }

  /// Ends a round. The work-group has synchronized since it read the round's words.
  ANYSHMEM_DEVICE_INLINE void advance() {
    if (epoch % kScrubPeriod >= kScrubPeriod - 2) scrub(Workgroup{}, &team, epoch);
    ++epoch;
  }

  /// Ends the call. The work-group has synchronized since it last used the channel.
  ANYSHMEM_DEVICE_INLINE void leave() const {
    if (threadIdx.x == 0) {
      device::store_relaxed(&team.epoch, epoch);
      device::store_relaxed(&team.in_use, 0U);
    }
    // The host reuses the channels through this GPU, so no wider fence is needed.
    count_finished(call.permit, true);
  }

 private:
  ANYSHMEM_BOTH __attribute__((noinline)) static void send_to_unmapped(const Team* team, int peer,
                                                                       unsigned at, Packet packet) {
    proxied_write({ANYSHMEM_CHANNEL_CALL}, team->members()[peer].record + at,
                  bit_cast<Payload>(packet), sizeof packet);
  }
};

/// Calls `visit(T{})` for the type in which a reduction's elements are combined.
template <class Visit>
ANYSHMEM_INLINE void with_element(ElementType type, Visit visit) {
  const auto among = [&](ElementType::Code code, auto... candidates) {
    ((type.is(code, sizeof candidates) ? visit(candidates) : void()), ...);
  };
  among(ElementType::kBfloat, Bfloat16{});
  among(ElementType::kFloat, Half{}, float{}, double{});
  among(ElementType::kInt, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  among(ElementType::kUnsigned, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

/// Turns a sum into the members' average, unless `members` is 1.
struct Average {
  int members;

  ANYSHMEM_INLINE static Average of(const ChannelCall& call) {
    return {call.operation.averages ? call.layout.size : 1};
  }
  template <class Total, unsigned kLanes>
  ANYSHMEM_INLINE void operator()(Total (&totals)[kLanes]) const {
    if (members == 1) return;
    ANYSHMEM_UNROLL
    for (Total& total : totals) total = Total(total / members);
  }
};

}  // namespace anyshmem::detail::kernels
