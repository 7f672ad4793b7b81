// Small and middling collectives within a node. Each thread stores packets in the members' inboxes
// and polls its own, so a call is one round, with no fence and no barrier before its end.
#include <anyshmem/detail/coll/arithmetic.hpp>

#include "kernels/rms_norm.hpp"

namespace anyshmem::detail::kernels {
namespace {

/// The last threads of a work-group exchange the headers, beside those that move the data.
constexpr unsigned kMovers = 256;
constexpr unsigned kHeaderThreads = 64;

constexpr int kUnit = sizeof(std::uint64_t);

ANYSHMEM_OUTLINE std::uint64_t load_ragged(const std::byte* from, int bytes) {
  std::uint64_t unit = 0;
  ANYSHMEM_UNROLL
  for (int k = 0; k < kUnit; ++k) unit |= k < bytes ? std::uint64_t(from[k]) << 8 * k : 0;
  return unit;
}

ANYSHMEM_OUTLINE void store_ragged(std::byte* to, std::uint64_t unit, int bytes) {
  ANYSHMEM_UNROLL
  for (int k = 0; k < kUnit; ++k) {
    if (k < bytes) to[k] = std::byte(unit >> 8 * k);
  }
}

/// A lone wave takes several cycles for each instruction, so the host works all this out. Peers are
/// numbered without this member, which gives each a register of its own.
struct Geometry {
  std::byte* outboxes[kMaxFlaggedMembers - 1];  ///< Our slot's data in each peer's first channel.
  const std::byte* inbox;                       ///< The first peer's in ours.
  unsigned slot_bytes;
  unsigned receivers;  ///< A bit for each peer that we send to, and for each that sends to us.
  unsigned senders;
  unsigned span;           ///< The bytes that pass between two members of a channel in one step.
  unsigned source_stride;  ///< From one member's part to the next.
  unsigned dest_stride;
  unsigned cut;  ///< The span if the parts are slices of one share, else 0.
  bool copies_own;
};

Geometry geometry_of(const ChannelCall& call) {
  const ChannelLayout& layout = call.layout;
  const ChannelOperation& operation = call.operation;
  const auto data_at = [&](int slot) {
    return Team::word_at(layout.inbox_at, layout.slot_words, 0, slot, kChannelHeaderWords);
  };
  Geometry geometry{};
  for (int k = 0; k < layout.size - 1; ++k) {
    geometry.outboxes[k] =
        layout.peers[k] + data_at(k < layout.rank ? layout.rank - 1 : layout.rank);
  }
  geometry.inbox = layout.own + data_at(0);
  geometry.slot_bytes = layout.slot_words * 8;
  const bool has_root = operation.kind == ChannelKind::kBroadcast;
  const unsigned everyone = (1U << (layout.size - 1)) - 1;
  geometry.copies_own = !has_root || operation.root == layout.rank;
  geometry.receivers = geometry.copies_own ? everyone : 0;
  geometry.senders = !has_root ? everyone
                     : geometry.copies_own
                         ? 0
                         : 1U << (operation.root - (operation.root > layout.rank));
  const std::size_t longest = std::min(call.plan.share, call.bytes);
  geometry.span = Slices::cut(longest, call.plan.sliced ? layout.size : 1, kUnit).each;
  geometry.cut = call.plan.sliced ? geometry.span : 0;
  geometry.source_stride = operation.scatters() ? call.bytes : geometry.cut;
  geometry.dest_stride = operation.gathers() ? call.bytes : geometry.cut;
  return geometry;
}

/// Combines a unit of each of `count` members, in rank order.
template <class T, int kMembers>
ANYSHMEM_DEVICE_INLINE std::uint64_t combine_unit(const std::uint64_t* operands, int count,
                                                  Reduction op, Average average) {
  constexpr unsigned kLanes = kUnit / sizeof(T);
  struct Lanes {
    T lanes[kLanes];
  };
  Accumulator<T> totals[kLanes];
  auto unit = bit_cast<Lanes>(operands[0]);
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kLanes; ++i) totals[i] = widen(unit.lanes[i]);
  const auto take = [&](int member) {
    unit = bit_cast<Lanes>(operands[member]);
    with_operation<Accumulator<T>>(op, [&](auto operation) {
      ANYSHMEM_UNROLL
      for (unsigned i = 0; i < kLanes; ++i) totals[i] = operation(totals[i], widen(unit.lanes[i]));
    });
  };
  if constexpr (kMembers == 0) {
    ANYSHMEM_NO_UNROLL
    for (int member = 1; member < count; ++member) take(member);
  } else {
    ANYSHMEM_UNROLL
    for (int member = 1; member < kMembers; ++member) {
      if (member < count) take(member);
    }
  }
  average(totals);
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kLanes; ++i) unit.lanes[i] = narrow<T>(totals[i]);
  return bit_cast<std::uint64_t>(unit);
}

ANYSHMEM_OUTLINE std::uint64_t combine_any_unit(const std::uint64_t* operands, int count,
                                                ElementType type, Reduction op, Average average) {
  device::save_own_registers(&combine_any_unit);
  std::uint64_t result = 0;
  with_element(type, [&](auto element) {
    result = combine_unit<decltype(element), 0>(operands, count, op, average);
  });
  return result;
}

/// One thread's part in a call of a team with at most kMembers. It takes the same units of every
/// part, and sends them all before it writes any, so the arrays may coincide. Unless kRagged, they
/// are made of aligned units.
template <int kMembers, bool kRagged>
class Flagged {
 public:
  ANYSHMEM_DEVICE_INLINE Flagged(const Channel& channel, const Geometry& geometry)
      : channel_(channel),
        call_(channel.call),
        geometry_(geometry),
        begin_(blockIdx.x * unsigned(call_.plan.share)),
        length_(int(smaller(unsigned(call_.plan.share), unsigned(call_.bytes) - begin_))) {}

  ANYSHMEM_DEVICE_INLINE void send() const {
    if (geometry_.receivers == 0) return;
    for_each_batch([&](unsigned first) {
      if (geometry_.source_stride == 0) {
        std::uint64_t units[kUnits] = {};
        for_each_unit(first, [&](int u, unsigned at) { units[u] = load(0, at); });
        for_each_unit(first, [&](int u, unsigned at) { share(units[u], at); });
        return;
      }
      std::uint64_t units[kUnits][kPeers] = {};
      for_each_unit(first, [&](int u, unsigned at) {
        for_each_peer([&](int k) { units[u][k] = load(rank_of(k), at); });
      });
      for_each_unit(first, [&](int u, unsigned at) {
        for_each_peer([&](int k) { send_unit(k, units[u][k], at); });
      });
    });
  }

  ANYSHMEM_DEVICE_INLINE void receive() const {
    if (call_.operation.reduces()) {
      reduce();
      if (!call_.plan.sliced) return;
    }
    gather();
  }

 private:
  static constexpr int kPeers = kMembers - 1;
  /// With fewer, the team would have taken a smaller kernel.
  static constexpr int kSurePeers = kRagged ? 0 : kMembers / 2;
  /// A thread has the packets of this many units in flight.
  static constexpr int kUnits = kMaxFlaggedMembers / kMembers;

  /// The cpu device runs fewer threads.
  ANYSHMEM_DEVICE_INLINE static unsigned row() {
    return (device::kIsGpu ? kMovers : blockDim.x) * kUnit;
  }

  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_batch(Visit visit) const {
    ANYSHMEM_NO_UNROLL
    for (unsigned first = threadIdx.x * kUnit; first < geometry_.span; first += row() * kUnits) {
      visit(first);
    }
  }
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_unit(unsigned first, Visit visit) const {
    ANYSHMEM_UNROLL
    for (int u = 0; u < kUnits; ++u) {
      if (u != 0 && first + u * row() >= geometry_.span) break;
      visit(u, first + u * row());
    }
  }
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_peer(Visit visit) const {
    ANYSHMEM_UNROLL
    for (int k = 0; k < kPeers; ++k) {
      if (k < kSurePeers || k < call_.layout.size - 1) visit(k);
    }
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int rank_of(int peer) const {
    return peer < call_.layout.rank ? peer : peer + 1;
  }

  /// The bytes of a member's part from `at` on. The last spans may reach beyond the array.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int left(int member, unsigned at) const {
    return length_ - int(member * geometry_.cut + at);
  }
  ANYSHMEM_DEVICE_INLINE static bool is_whole(const std::byte* unit, int bytes) {
    return !kRagged || (bytes >= kUnit && address_of(unit) % kUnit == 0);
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint64_t load(int member, unsigned at) const {
    const std::byte* from = call_.source + (begin_ + at + member * geometry_.source_stride);
    const int bytes = left(member, at);
    if (bytes <= 0) return 0;
    return is_whole(from, bytes) ? load_plain<std::uint64_t>(from) : load_ragged(from, bytes);
  }
  ANYSHMEM_DEVICE_INLINE void store(int member, unsigned at, std::uint64_t unit) const {
    std::byte* to = call_.dest + (begin_ + at + member * geometry_.dest_stride);
    const int bytes = left(member, at);
    if (bytes > 0) is_whole(to, bytes) ? store_plain(to, unit) : store_ragged(to, unit, bytes);
  }

  /// Of the packet that carries the bytes from `at` on, within a slot of the first channel.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned packet_at(unsigned at) const {
    return channel_.offset() + channel_.epoch % 2 * geometry_.slot_bytes + 2 * at;
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE const std::byte* packet_from(int peer, unsigned at) const {
    return geometry_.inbox + (packet_at(at) + peer * 2 * geometry_.slot_bytes);
  }
  ANYSHMEM_DEVICE_INLINE void send_unit(int peer, std::uint64_t unit, unsigned at) const {
    Packet::of(unit, channel_.epoch).store(geometry_.outboxes[peer] + packet_at(at));
  }
  ANYSHMEM_DEVICE_INLINE void share(std::uint64_t unit, unsigned at) const {
    for_each_peer([&](int k) { send_unit(k, unit, at); });
  }

  /// Receives a batch of what the `senders` have put `base` bytes into their slots.
  ANYSHMEM_DEVICE_INLINE void receive_batch(unsigned first, unsigned base, unsigned senders,
                                            Packet (&packets)[kUnits][kPeers]) const {
    const auto for_each_packet = [&](auto visit) {
      for_each_unit(first, [&](int u, unsigned at) {
        for_each_peer([&](int k) {
          if ((senders >> k & 1) != 0) visit(packets[u][k], packet_from(k, base + at));
        });
      });
    };
    ANYSHMEM_NO_UNROLL
    for (unsigned tries = 0;; ++tries) {
      ANYSHMEM_UNROLL
      for (int i = 0; i < kUnits * kPeers; ++i) {
        packets[i / kPeers][i % kPeers] = Packet::of(0, channel_.epoch);
      }
      for_each_packet([](Packet& packet, const std::byte* from) { packet = Packet::load(from); });
      std::uint32_t stale = 0;
      ANYSHMEM_UNROLL
      for (int i = 0; i < kUnits * kPeers; ++i) {
        stale |= packets[i / kPeers][i % kPeers].stale(channel_.epoch);
      }
      // After the slow wait, a packet can only be missing because the job has failed.
      if (stale == 0 || tries > kEagerTries) return;
      device::relax();
      if (tries < kEagerTries) continue;
      ANYSHMEM_NO_UNROLL
      for (int i = 0; i < kUnits * (call_.layout.size - 1); ++i) {
        const unsigned at = first + i % kUnits * row();
        if (at >= geometry_.span || (senders >> i / kUnits & 1) == 0) continue;
        await_packets(&channel_.team, packet_from(i / kUnits, base + at), 1, channel_.epoch);
      }
    }
  }

  /// The results of a sliced call follow its operands in a slot.
  ANYSHMEM_DEVICE_INLINE void reduce() const {
    const int rank = call_.layout.rank;
    for_each_batch([&](unsigned first) {
      std::uint64_t own[kUnits] = {};
      Packet packets[kUnits][kPeers];
      for_each_unit(first, [&](int u, unsigned at) { own[u] = load(rank, at); });
      receive_batch(first, 0, ~0U, packets);
      for_each_unit(first, [&](int u, unsigned at) {
        std::uint64_t operands[kMembers];
        ANYSHMEM_UNROLL
        for (int member = 0; member < kMembers; ++member) {
          operands[member] = own[u];
          if (member < kPeers && member < rank) operands[member] = packets[u][member].data();
          if (member > 0 && member > rank) operands[member] = packets[u][member - 1].data();
        }
        const std::uint64_t result = combine(operands);
        if (call_.plan.sliced) share(result, geometry_.span + at);
        store(rank, at, result);
      });
    });
  }

  /// Stores each sender's units in its part of `dest`.
  ANYSHMEM_DEVICE_INLINE void gather() const {
    const int rank = call_.layout.rank;
    const bool copies_own = geometry_.copies_own && !call_.plan.sliced;
    for_each_batch([&](unsigned first) {
      std::uint64_t own[kUnits] = {};
      Packet packets[kUnits][kPeers];
      if (copies_own) for_each_unit(first, [&](int u, unsigned at) { own[u] = load(rank, at); });
      receive_batch(first, geometry_.cut, geometry_.senders, packets);
      for_each_unit(first, [&](int u, unsigned at) {
        if (copies_own) store(rank, at, own[u]);
        for_each_peer([&](int k) {
          if ((geometry_.senders >> k & 1) != 0) store(rank_of(k), at, packets[u][k].data());
        });
      });
    });
  }

  /// The sums of the usual floats stay in registers.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint64_t combine(const std::uint64_t* operands) const {
    const ChannelOperation& operation = call_.operation;
    const int size = call_.layout.size;
    const auto sum = [&](auto element) {
      return combine_unit<decltype(element), kMembers>(operands, size, Reduction::kSum, {1});
    };
    if (operation.op == Reduction::kSum && !operation.averages) {
      if (operation.type.is(ElementType::kBfloat, 2)) return sum(Bfloat16{});
      if (operation.type.is(ElementType::kFloat, 2)) return sum(Half{});
      if (operation.type.is(ElementType::kFloat, 4)) return sum(float{});
    }
    std::uint64_t on_stack[kMembers];
    ANYSHMEM_UNROLL
    for (int member = 0; member < kMembers; ++member) on_stack[member] = operands[member];
    return combine_any_unit(on_stack, size, operation.type, operation.op, Average::of(call_));
  }

  const Channel& channel_;
  const ChannelCall& call_;
  const Geometry& geometry_;
  unsigned begin_;
  int length_;
};

/// The part of the threads that exchange the headers. `thread` counts among them.
ANYSHMEM_DEVICE_INLINE void exchange_headers(const Channel& channel, Participant thread) {
  const auto for_each_peer = [&](auto visit) {
    ANYSHMEM_NO_UNROLL
    for (int peer = int(thread.index); peer < channel.call.layout.size; peer += int(thread.count)) {
      if (peer != channel.call.layout.rank) visit(peer);
    }
  };
  Offers none{};
  for_each_peer([&](int peer) { channel.send_header<true>(peer, none); });
  if (thread.index == thread.count - 1) channel.claim();
  for_each_peer([&](int peer) { channel.receive_header<false>(peer, none); });
}

template <int kMembers, bool kRagged>
__global__ __launch_bounds__(kMovers + kHeaderThreads,
                             2) void flagged_kernel(const ChannelCall call,
                                                    const Geometry geometry) {
  if (!holds(call.permit)) return;
  Channel channel(call);
  const Flagged<kMembers, kRagged> data(channel, geometry);
  channel.enter();
  if (!device::kIsGpu) {
    // The cpu device runs too few threads to set some aside.
    data.send();
    exchange_headers(channel, {threadIdx.x, blockDim.x});
    data.receive();
  } else if (threadIdx.x < kMovers) {
    data.send();
    data.receive();
  } else {
    exchange_headers(channel, {threadIdx.x - kMovers, kHeaderThreads});
  }
  Workgroup::sync();

  normalize_share(channel);
  channel.advance();
  channel.leave();
}

auto* kernel_for(const ChannelCall& call) {
  const int members = call.layout.size;
  if ((address_of(call.dest) | address_of(call.source) | call.bytes) % kUnit != 0 || members == 1) {
    return flagged_kernel<kMaxFlaggedMembers, true>;
  }
  if (members == 2) return flagged_kernel<2, false>;
  return members <= 4 ? flagged_kernel<4, false> : flagged_kernel<kMaxFlaggedMembers, false>;
}

}  // namespace

void flagged_collective(const ChannelCall& call, void* stream) {
  launch(kernel_for(call), {call.plan.groups, kMovers + kHeaderThreads, call.plan.early > 0},
         stream, call, geometry_of(call));
}

}  // namespace anyshmem::detail::kernels
