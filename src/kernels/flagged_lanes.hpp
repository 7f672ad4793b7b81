// The threads of a flagged collective. A work-group has a row of them for each member, and each
// thread is a lane along which units of 8 bytes pass between the arrays and the inboxes.
#pragma once

#include "kernels/channel.hpp"

namespace anyshmem::detail::kernels {

inline constexpr unsigned kUnit = sizeof(std::uint64_t);

// A kernel is for the sum of one type, for a copy, or for anything. Only the last kind takes arrays
// that are not made of aligned units.
struct Copy {};
struct Anything {};

/// What the host works out for the kernel.
struct Geometry {
  unsigned log_width;      ///< Of a row of threads.
  unsigned span;           ///< The bytes that pass between two members of a channel in one step.
  unsigned source_stride;  ///< From one member's part to the next.
  unsigned dest_stride;
  unsigned cut;      ///< The span if the parts are slices of one share, else 0.
  unsigned senders;  ///< A bit for each member.
};

enum Duty : unsigned {
  kLoads = 1,
  kSends = 2,
  kReceives = 4,
  kStores = 8,
  kClaims = 16,
  kIsOwn = 32
};

/// A thread's place: its first unit of what passes between this member and one other.
struct Lane {
  int member;
  unsigned column;
  const std::byte* source;
  std::byte* dest;
  std::byte* outbox;  ///< These two are for even epochs.
  const std::byte* inbox;
  int left;  ///< The bytes of the part from here on. The last spans may reach beyond the array.
  unsigned duties;          ///< For its first packet.
  std::uint64_t signature;  ///< The part of it that the lane carries, if any.

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool has(Duty duty) const { return (duties & duty) != 0; }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool is_own() const { return has(kIsOwn); }
};

ANYSHMEM_OUTLINE std::uint64_t load_ragged(const std::byte* from, int bytes) {
  std::uint64_t unit = 0;
  ANYSHMEM_UNROLL
  for (int k = 0; k < int{kUnit}; ++k) unit |= k < bytes ? std::uint64_t(from[k]) << 8 * k : 0;
  return unit;
}

ANYSHMEM_OUTLINE void store_ragged(std::byte* to, std::uint64_t unit, int bytes) {
  ANYSHMEM_UNROLL
  for (int k = 0; k < int{kUnit}; ++k) {
    if (k < bytes) to[k] = std::byte(unit >> 8 * k);
  }
}

/// The lanes of one work-group. Each moves up to kUnits units at a time.
template <class Work, unsigned kUnits>
class Lanes {
 public:
  using Units = std::uint64_t[kUnits];

  ANYSHMEM_DEVICE_INLINE Lanes(const Channel& channel, const Geometry& geometry)
      : channel_(channel), call_(channel.call), geometry_(geometry), own_(lane_of(threadIdx.x)) {
    settle(own_.source, own_.dest, own_.outbox, own_.inbox, own_.left, own_.duties, own_.signature);
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned width() const { return 1U << geometry_.log_width; }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned begin() const {
    return blockIdx.x * unsigned(call_.plan.share);
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int length() const {
    return int(smaller(unsigned(call_.plan.share), unsigned(call_.bytes) - begin()));
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool reduces() const {
    return kAnything ? call_.operation.reduces() : !std::is_same_v<Work, Copy>;
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool is_sliced() const {
    return reduces() && call_.plan.sliced;
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool is_sender(int member) const {
    return reduces() || (geometry_.senders >> member & 1) != 0;
  }

  /// The cpu device runs fewer threads than there are lanes.
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each(Visit visit) const {
    if constexpr (device::kIsGpu) {
      visit(own_);
    } else {
      for (unsigned i = threadIdx.x; i < call_.layout.size * width(); i += blockDim.x) {
        visit(lane_of(i));
      }
    }
  }
  /// A batch is named by its offset in a part, and so is a unit from its lane's first.
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_batch(Visit visit) const {
    ANYSHMEM_NO_UNROLL
    for (unsigned batch = 0; batch < geometry_.span; batch += width() * kUnit * kUnits)
      visit(batch);
  }
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_unit(const Lane& lane, unsigned batch, Visit visit) const {
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      const unsigned at = batch + u * width() * kUnit;
      if (lane.column * kUnit + at < geometry_.span) visit(u, at);
    }
  }
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_later_unit(const Lane& lane, Visit visit) const {
    for_each_unit(lane, 0, [&](unsigned u, unsigned at) {
      if (u != 0) visit(u, at);
    });
  }

  ANYSHMEM_DEVICE_INLINE void load(const Lane& lane, unsigned batch, Units& units) const {
    for_each_unit(lane, batch, [&](unsigned u, unsigned at) {
      const std::byte* from = device::in_global(lane.source + at);
      const int bytes = lane.left - int(at);
      if (bytes <= 0) return;
      units[u] = is_whole(from, bytes) ? load_plain<std::uint64_t>(from) : load_ragged(from, bytes);
    });
  }
  ANYSHMEM_DEVICE_INLINE static void store(std::byte* to, std::uint64_t unit, int bytes) {
    if (bytes <= 0) return;
    is_whole(to, bytes) ? store_plain(device::in_global(to), unit) : store_ragged(to, unit, bytes);
  }
  ANYSHMEM_DEVICE_INLINE void load_short(const Lane& lane, Units& units) const {
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      const unsigned at = u * width() * kUnit;
      if (u == 0 || int(at) < lane.left)
        units[u] = load_plain<std::uint64_t>(device::in_global(lane.source + at));
    }
  }

  ANYSHMEM_DEVICE_INLINE void send_unit(const Lane& lane, unsigned at, std::uint64_t unit) const {
    Packet::of(unit, channel_.epoch).store(lane.outbox + packet_at(at));
  }

  /// These two pass a lane's first packet, whether it holds a unit or a part of a header.
  ANYSHMEM_DEVICE_INLINE void send_first(const Lane& lane, std::uint64_t unit) const {
    if (lane.has(kSends)) send_unit(lane, 0, lane.is_own() ? lane.signature : unit);
    if (lane.has(kClaims)) channel_.claim();
  }
  ANYSHMEM_DEVICE_INLINE std::uint64_t receive_first(const Lane& lane) const {
    if (!lane.has(kReceives)) return 0;
    const std::byte* at = lane.inbox + packet_at(0);
    const Packet packet = channel_.poll<false>(at);
    const bool is_expected = !lane.is_own() || packet.data() == lane.signature;
    if (__builtin_expect(packet.stale(channel_.epoch) == 0 && is_expected, 1)) return packet.data();
    if (!lane.is_own()) return await_packet(&channel_.team, at, channel_.epoch).data();
    await_header(&channel_.team, int(lane.column / kSignaturePackets), at,
                 lane.column % kSignaturePackets, channel_.epoch, call_.signature);
    return 0;
  }

  ANYSHMEM_DEVICE_INLINE void send(const Lane& lane) const {
    if (!is_sender(call_.layout.rank)) return;
    for_each_batch([&](unsigned batch) {
      Units units = {};
      load(lane, batch, units);
      for_each_unit(lane, batch, [&](unsigned u, unsigned at) { send_unit(lane, at, units[u]); });
    });
  }

  /// Receives a batch of what a peer has put `base` bytes into its slot.
  ANYSHMEM_DEVICE_INLINE void receive(const Lane& lane, unsigned batch, unsigned base,
                                      Units& units) const {
    const std::byte* first = lane.inbox + packet_at(base);
    Packet packets[kUnits];
    ANYSHMEM_UNROLL
    for (Packet& packet : packets) packet = Packet::of(0, channel_.epoch);
    std::uint32_t stale = 0;
    unsigned tries = 0;
    ANYSHMEM_NO_UNROLL
    do {
      if (tries != 0) device::relax();
      for_each_unit(lane, batch,
                    [&](unsigned u, unsigned at) { packets[u] = Packet::load(first + 2 * at); });
      stale = 0;
      ANYSHMEM_UNROLL
      for (const Packet& packet : packets) stale |= packet.stale(channel_.epoch);
    } while (stale != 0 && ++tries != kPacketTries);
    if (__builtin_expect(stale != 0, 0)) {
      for_each_unit(lane, batch, [&](unsigned u, unsigned at) {
        packets[u] = await_packet(&channel_.team, first + 2 * at, channel_.epoch);
      });
    }
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) units[u] = packets[u].data();
  }

 private:
  static constexpr bool kAnything = std::is_same_v<Work, Anything>;

  /// The row of this member has no data to send, so a column of it carries a packet of a header.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Lane lane_of(unsigned thread) const {
    const ChannelLayout& layout = call_.layout;
    const int member = int(thread >> geometry_.log_width);
    const unsigned column = thread & (width() - 1);
    const bool is_header = member == layout.rank;
    const int peer = is_header ? int(column / kSignaturePackets % kMaxFlaggedMembers) : member;
    const unsigned word =
        is_header ? column % kSignaturePackets * 2 : kChannelHeaderWords + 2 * column;
    const auto slot = [&](int sender) {
      return channel_.offset() + Team::word_at(layout.inbox_at, layout.slot_words, 0, sender, word);
    };
    const unsigned at = begin() + column * kUnit;
    const int left = length() - int(member * geometry_.cut + column * kUnit);
    const bool has_packet = is_header
                                ? column < layout.size * kSignaturePackets && peer != layout.rank
                                : column * kUnit < geometry_.span;
    const unsigned duties = (left > 0 && is_sender(layout.rank) ? kLoads : 0U) |
                            (has_packet && (is_header || is_sender(layout.rank)) ? kSends : 0U) |
                            (has_packet && (is_header || is_sender(member)) ? kReceives : 0U) |
                            (left > 0 && is_sender(member) ? kStores : 0U) |
                            (is_header && column == width() - 1 ? kClaims : 0U) |
                            (is_header ? kIsOwn : 0U);
    return {member,
            column,
            call_.source + (at + member * geometry_.source_stride),
            call_.dest + (at + member * geometry_.dest_stride),
            pointer_to(address_of(layout.members[peer]) + slot(layout.rank)),
            layout.own + slot(peer),
            left,
            duties,
            channel_.signature_part(column % kSignaturePackets)};
  }

  ANYSHMEM_DEVICE_INLINE static bool is_whole(const std::byte* unit, int bytes) {
    return !kAnything || (bytes >= int{kUnit} && address_of(unit) % kUnit == 0);
  }

  /// Of the packet that carries the unit at `at`, from its lane's first for even epochs.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned packet_at(unsigned at) const {
    return channel_.epoch % 2 * call_.layout.slot_words * 8 + 2 * at;
  }

  const Channel& channel_;
  const ChannelCall& call_;
  const Geometry& geometry_;
  Lane own_;
};

}  // namespace anyshmem::detail::kernels
