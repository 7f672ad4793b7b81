// A work-group's use of its channel. The rounds are those of coll/rounds.hpp, but the layout comes
// from the kernel's arguments, so the only load before the first store is that of the epoch.
#pragma once

#include <anyshmem/detail/coll/rounds.hpp>
#include <anyshmem/detail/coll/transfer.hpp>

#include "backend/launch.hpp"
#include "kernels/channel_call.hpp"
#include "kernels/permit_checks.hpp"

namespace anyshmem::detail::kernels {

// Lets a function take the address of a kernel's argument, without a copy on every thread's stack.
#if defined(__CUDACC__)
#define ANYSHMEM_IN_PLACE __grid_constant__
#else
#define ANYSHMEM_IN_PLACE
#endif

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

/// A slow wait ends some microseconds late. That would make the peers' next wait slow in turn, call
/// after call, so a GPU polls for about 100 us first.
inline constexpr unsigned kPacketTries = device::kIsGpu ? 300 : kEagerTries;

/// The slow path of a receive. After a failure it returns whatever is there.
ANYSHMEM_OUTLINE Packet await_packet(const Team* team, const std::byte* at, std::uint32_t epoch) {
  device::save_own_registers(&await_packet);
  const auto* words = reinterpret_cast<const std::uint64_t*>(at);
  return {{await_word(ANYSHMEM_CHANNEL_CALL, team, words, epoch),
           await_word(ANYSHMEM_CHANNEL_CALL, team, words + 1, epoch)}};
}

/// A header is a few packets, and each has a thread of its own. The first two hold the signature.
inline constexpr unsigned kSignaturePackets = 2;

/// The slow path for packet k of a header. After a mismatch, which it reports, the result is stale.
ANYSHMEM_OUTLINE Packet await_header(const Team* team, int peer, const std::byte* at, unsigned k,
                                     std::uint32_t epoch, Signature ours) {
  device::save_own_registers(&await_header);
  const Packet packet = await_packet(team, at, epoch);
  const std::uint64_t expected = k == 0 ? ours.header() : ours.size;
  if (k >= kSignaturePackets || packet.data() == expected) return packet;
  const std::byte* first = at - k * sizeof packet;
  const Packet header = await_packet(team, first, epoch);
  const Packet size = await_packet(team, first + sizeof packet, epoch);
  if ((header.stale(epoch) | size.stale(epoch)) == 0) {
    report_in_job(*team->job, ANYSHMEM_CHANNEL_CALL,
                  {Cause::kMismatch, header.data() << 32 | ours.header(), ours.size, size.data(),
                   std::uint64_t(team->members()[peer].record.pe)});
  }
  return Packet::of(0, epoch - 1);
}

ANYSHMEM_OUTLINE void report_second_caller(const Team* team) {
  report_in_job(*team->job, ANYSHMEM_CHANNEL_CALL, {Cause::kSecondCaller});
}

/// Has the values computed here, while the kernel still waits for its predecessor.
template <class... Values>
ANYSHMEM_DEVICE_INLINE void settle([[maybe_unused]] Values&... values) {
#if defined(__CUDA_ARCH__)
  const auto pin = [](auto& value) {
    if constexpr (sizeof value == 8) {
      asm volatile("" : "+l"(value));
    } else {
      asm volatile("" : "+r"(value));
    }
  };
  (pin(values), ...);
#endif
}

class Channel {
 public:
  const ChannelCall& call;
  Team& team;
  std::uint32_t epoch = 0;  ///< Of the round that is being sent.

  ANYSHMEM_DEVICE_INLINE explicit Channel(const ChannelCall& call)
      : call(call), team(*device::in_global(reinterpret_cast<Team*>(call.layout.own + offset()))) {}

  /// Up to here the kernel may run beside its predecessor on the stream.
  ANYSHMEM_DEVICE_INLINE void enter(bool invites_successor) {
    await_predecessor();
    if (invites_successor) let_successor_start();
    epoch = device::load_relaxed(&team.epoch);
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

  /// The offset in a channel of packet k of a sender's header.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned header_at(int sender, unsigned k) const {
    return Team::word_at(call.layout.inbox_at, call.layout.slot_words, epoch, sender, 2 * k);
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint64_t signature_part(unsigned k) const {
    return k == 0 ? call.signature.header() : call.signature.size;
  }

  /// Returns a stale packet if the wait has become slow. With kAcquire it pairs with a fence before
  /// the packet's store.
  template <bool kAcquire>
  ANYSHMEM_DEVICE_INLINE Packet poll(const std::byte* at) const {
    const auto* words = reinterpret_cast<const std::uint64_t*>(at);
    Packet packet;
    unsigned tries = 0;
    ANYSHMEM_NO_UNROLL
    do {
      device::relax();
      packet = kAcquire ? Packet{{device::load_relaxed(words), device::load_acquire(words + 1)}}
                        : Packet::load(at);
    } while (packet.stale(epoch) != 0 && ++tries != kPacketTries);
    return packet;
  }

  /// Acquires packet k of a peer's header. Returns false if the peer is in another call, or if the
  /// job has failed.
  ANYSHMEM_DEVICE_INLINE bool receive_header(int peer, unsigned k, std::uint64_t& data) const {
    const std::byte* at = team.at<std::byte>(header_at(peer, k));
    Packet packet = poll<true>(at);
    data = packet.data();
    const bool is_expected = k >= kSignaturePackets || data == signature_part(k);
    if (__builtin_expect(packet.stale(epoch) == 0 && is_expected, 1)) return true;
    packet = await_header(&team, peer, at, k, epoch, call.signature);
    data = packet.data();
    return packet.stale(epoch) == 0;
  }

  /// One thread marks the channel as in use.
  ANYSHMEM_DEVICE_INLINE void claim() const {
    if (__builtin_expect(device::atomic(AtomicOp::kSwap, &team.in_use, 1U) != 0, 0)) {
      report_second_caller(&team);
    }
  }
  ANYSHMEM_DEVICE_INLINE void report(const ErrorRecord& problem) const {
    report_in_job(*team.job, ANYSHMEM_CHANNEL_CALL, problem);
  }

  /// Ends a round. The work-group has synchronized since it read the round's words.
  ANYSHMEM_DEVICE_INLINE void advance() {
    if (__builtin_expect(epoch % kScrubPeriod >= kScrubPeriod - 2, 0))
      scrub(Workgroup{}, &team, epoch);
    ++epoch;
  }

  /// Ends the call. The work-group has synchronized since it last used the channel.
  ANYSHMEM_DEVICE_INLINE void leave() const {
    if (threadIdx.x != 0) return;
    device::store_relaxed(&team.epoch, epoch);
    device::store_relaxed(&team.in_use, 0U);
    // The host reaches a GPU's memory through that GPU, so no wider fence is needed then.
    count_finished(call.permit, call.layout.in_gpu_memory);
  }
};

/// Work-groups are made of whole waves, except that the cpu device may run a single thread.
ANYSHMEM_DEVICE_INLINE unsigned wave_lanes() {
  return device::kIsGpu ? device::wave_size() : smaller(device::wave_size(), blockDim.x);
}
ANYSHMEM_DEVICE_INLINE unsigned this_lane() { return threadIdx.x % wave_lanes(); }
ANYSHMEM_DEVICE_INLINE Participant this_wave() {
  return {threadIdx.x / wave_lanes(), blockDim.x / wave_lanes()};
}

}  // namespace anyshmem::detail::kernels
