// Small and middling collectives within a node. Threads store packets in the members' inboxes and
// poll their own, so a call is one round, with no fence.
//
// A short call's time goes mostly into fetching its instructions. So a work-group has a row of
// threads for each member, which all run the same few, and each usual case has a kernel of its own.
#include <bit>

#include "kernels/channel.hpp"
#include "kernels/elements.hpp"

namespace anyshmem::detail::kernels {
namespace {

constexpr unsigned kFlaggedThreads = 512;
constexpr unsigned kUnit = sizeof(std::uint64_t);

/// A row has whole waves. Where lanes run in step, one that waits for data that a mismatched peer
/// never sends would keep its neighbours from reporting that.
#if defined(__HIP__)
constexpr unsigned kNarrowestRow = 64;
#else
constexpr unsigned kNarrowestRow = 32;
#endif

/// A thread that has more than one unit takes them in batches of this many.
constexpr unsigned kBatch = 4;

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

Geometry geometry_of(const ChannelCall& call) {
  const ChannelOperation& operation = call.operation;
  const unsigned members = call.layout.size;
  Geometry geometry{};
  const std::size_t longest = std::min(call.plan.share, call.bytes);
  geometry.span = Slices::cut(longest, call.plan.sliced ? members : 1, kUnit).each;
  const unsigned widest = std::bit_floor(kFlaggedThreads / members);
  geometry.log_width =
      std::countr_zero(std::clamp(std::bit_ceil(geometry.span / kUnit), kNarrowestRow, widest));
  geometry.cut = call.plan.sliced ? geometry.span : 0;
  geometry.source_stride = operation.scatters() ? call.bytes : geometry.cut;
  geometry.dest_stride = operation.gathers() ? call.bytes : geometry.cut;
  geometry.senders = operation.kind == ChannelKind::kBroadcast ? 1U << operation.root : ~0U;
  return geometry;
}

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

/// One work-group's part in a call. All is sent before anything is written, so the arrays may
/// coincide.
template <class Work, unsigned kUnits>
class Flagged {
 public:
  ANYSHMEM_DEVICE_INLINE Flagged(const Channel& channel, const Geometry& geometry)
      : channel_(channel), call_(channel.call), geometry_(geometry), own_(lane_of(threadIdx.x)) {
    settle(own_.source, own_.dest, own_.outbox, own_.inbox, own_.left, own_.duties, own_.signature);
  }

  ANYSHMEM_DEVICE_INLINE void run() const {
    for_each_lane([&](const Lane& lane) { is_own(lane) ? send_first(lane, 0) : send(lane); });
    for_each_lane([&](const Lane& lane) {
      if (is_own(lane)) receive_first(lane);
    });
    if (reduces()) reduce();
    if (!reduces() || is_sliced()) for_each_lane([&](const Lane& lane) { gather(lane); });
  }

  /// The same for one batch of a call that is not sliced. All rows take the same way through it.
  ANYSHMEM_DEVICE_INLINE void run_short() const {
    Units units = {};
    for_each_lane([&](const Lane& lane) {
      if ((lane.duties & kLoads) != 0) load_short(lane, units);
      send_first(lane, units[0]);
      if (!is_own(lane) && (lane.duties & kSends) != 0) {
        for_each_later_unit(lane, [&](unsigned u, unsigned at) { send_unit(lane, at, units[u]); });
      }
    });
    for_each_lane([&](const Lane& lane) {
      if (!device::kIsGpu && is_own(lane) && (lane.duties & kLoads) != 0) load_short(lane, units);
      if (kUnits == 1 || is_own(lane)) {
        const std::uint64_t unit = receive_first(lane);
        if (!is_own(lane)) units[0] = unit;
      } else if ((lane.duties & kReceives) != 0) {
        receive(lane, 0, 0, units);
      }
      if (reduces()) return deposit(lane, units);
      if ((lane.duties & kStores) == 0) return;
      store_plain(device::in_global(lane.dest), units[0]);
      for_each_later_unit(lane, [&](unsigned u, unsigned at) {
        store(lane.dest + at, units[u], lane.left - int(at));
      });
    });
    if (!reduces()) return;
    Workgroup::sync();
    if constexpr (kUnits > 1) return combine_batch(0);
    for_each_lane([&](const Lane& lane) {
      if (!is_own(lane) || (lane.duties & kStores) == 0) return;
      store_plain(device::in_global(lane.dest), combine(operands() + lane.column, width()));
    });
  }

 private:
  static constexpr bool kAnything = std::is_same_v<Work, Anything>;
  using Units = std::uint64_t[kUnits];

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
  };
  enum Duty : unsigned {
    kLoads = 1,
    kSends = 2,
    kReceives = 4,
    kStores = 8,
    kClaims = 16,
    kIsOwn = 32
  };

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
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool is_own(const Lane& lane) const {
    return (lane.duties & kIsOwn) != 0;
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE bool is_sender(int member) const {
    return reduces() || (geometry_.senders >> member & 1) != 0;
  }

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

  /// The cpu device runs fewer threads than there are lanes.
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_lane(Visit visit) const {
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

  ANYSHMEM_DEVICE_INLINE static bool is_whole(const std::byte* unit, int bytes) {
    return !kAnything || (bytes >= int{kUnit} && address_of(unit) % kUnit == 0);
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

  /// Of the packet that carries the unit at `at`, from its lane's first for even epochs.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned packet_at(unsigned at) const {
    return channel_.epoch % 2 * call_.layout.slot_words * 8 + 2 * at;
  }
  ANYSHMEM_DEVICE_INLINE void send_unit(const Lane& lane, unsigned at, std::uint64_t unit) const {
    Packet::of(unit, channel_.epoch).store(lane.outbox + packet_at(at));
  }

  /// These two pass a lane's first packet, whether it holds a unit or a part of a header.
  ANYSHMEM_DEVICE_INLINE void send_first(const Lane& lane, std::uint64_t unit) const {
    if ((lane.duties & kSends) != 0) send_unit(lane, 0, is_own(lane) ? lane.signature : unit);
    if ((lane.duties & kClaims) != 0) channel_.claim();
  }
  ANYSHMEM_DEVICE_INLINE std::uint64_t receive_first(const Lane& lane) const {
    if ((lane.duties & kReceives) == 0) return 0;
    const std::byte* at = lane.inbox + packet_at(0);
    const Packet packet = channel_.poll<false>(at);
    const bool is_expected = !is_own(lane) || packet.data() == lane.signature;
    if (__builtin_expect(packet.stale(channel_.epoch) == 0 && is_expected, 1)) return packet.data();
    if (!is_own(lane)) return await_packet(&channel_.team, at, channel_.epoch).data();
    await_header(&channel_.team, int(lane.column / kSignaturePackets), at,
                 lane.column % kSignaturePackets, channel_.epoch, call_.signature);
    return 0;
  }

  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_later_unit(const Lane& lane, Visit visit) const {
    for_each_unit(lane, 0, [&](unsigned u, unsigned at) {
      if (u != 0) visit(u, at);
    });
  }
  ANYSHMEM_DEVICE_INLINE void load_short(const Lane& lane, Units& units) const {
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      const unsigned at = u * width() * kUnit;
      if (u == 0 || int(at) < lane.left)
        units[u] = load_plain<std::uint64_t>(device::in_global(lane.source + at));
    }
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

  /// Stores a sender's units in its part of `dest`. Slices follow the operands in a slot.
  ANYSHMEM_DEVICE_INLINE void gather(const Lane& lane) const {
    if (!is_sender(lane.member) || (is_own(lane) && is_sliced())) return;
    for_each_batch([&](unsigned batch) {
      Units units = {};
      is_own(lane) ? load(lane, batch, units) : receive(lane, batch, geometry_.cut, units);
      for_each_unit(lane, batch, [&](unsigned u, unsigned at) {
        store(lane.dest + at, units[u], lane.left - int(at));
      });
    });
  }

  /// The rows meet in shared memory, where the results then replace the first member's operands.
  ANYSHMEM_DEVICE_INLINE static std::uint64_t* operands() {
    __shared__ std::uint64_t of_members[kFlaggedThreads * kUnits];
    return of_members;
  }
  ANYSHMEM_DEVICE_INLINE void deposit(const Lane& lane, const Units& units) const {
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      operands()[(lane.member * kUnits + u) * width() + lane.column] = units[u];
    }
  }
  ANYSHMEM_DEVICE_INLINE void combine_batch(unsigned batch) const {
    const unsigned count = smaller(width() * kUnits, (geometry_.span - batch) / kUnit);
    ANYSHMEM_NO_UNROLL
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
      const std::uint64_t result = operands()[i] = combine(operands() + i, width() * kUnits);
      const unsigned at = call_.layout.rank * geometry_.cut + batch + i * kUnit;
      store(call_.dest + (begin() + at), result, length() - int(at));
    }
  }

  ANYSHMEM_DEVICE_INLINE void reduce() const {
    for_each_batch([&](unsigned batch) {
      if (batch != 0) Workgroup::sync();
      for_each_lane([&](const Lane& lane) {
        Units units = {};
        is_own(lane) ? load(lane, batch, units) : receive(lane, batch, 0, units);
        deposit(lane, units);
      });
      Workgroup::sync();
      combine_batch(batch);
      if (!is_sliced()) return;
      Workgroup::sync();
      for_each_lane([&](const Lane& lane) {
        if (is_own(lane)) return;
        for_each_unit(lane, batch, [&](unsigned u, unsigned at) {
          send_unit(lane, geometry_.span + at, operands()[u * width() + lane.column]);
        });
      });
    });
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint64_t combine(const std::uint64_t* operands,
                                                             unsigned stride) const {
    const int size = call_.layout.size;
    std::uint64_t result = 0;
    if constexpr (kAnything) {
      with_element(call_.operation.type, [&](auto element) {
        result = combine_unit<decltype(element)>(operands, stride, size, call_.operation.op,
                                                 Average::of(call_));
      });
    } else if constexpr (!std::is_same_v<Work, Copy>) {
      result = combine_unit<Work>(operands, stride, size, Reduction::kSum, Average{});
    }
    return result;
  }

  const Channel& channel_;
  const ChannelCall& call_;
  const Geometry& geometry_;
  Lane own_;
};

template <class Work, unsigned kUnits, bool kShort>
__global__ __launch_bounds__(kFlaggedThreads, 2) void flagged_kernel(const ChannelCall call,
                                                                     const Geometry geometry) {
  Channel channel(call);
  const Flagged<Work, kUnits> work(channel, geometry);
  if (!holds(call.permit)) return;
  channel.enter(call.plan.starts_early);
  if constexpr (kShort) {
    work.run_short();
  } else {
    work.run();
  }
  Workgroup::sync();
  channel.advance();
  channel.leave();
}

template <class Work>
auto* kernel_for(const ChannelCall& call, const Geometry& geometry) {
  const unsigned row = kUnit << geometry.log_width;
  if (call.plan.sliced || geometry.span > kBatch * row) return flagged_kernel<Work, kBatch, false>;
  if (geometry.span <= row) return flagged_kernel<Work, 1, true>;
  return geometry.span <= 2 * row ? flagged_kernel<Work, 2, true>
                                  : flagged_kernel<Work, kBatch, true>;
}

}  // namespace

void flagged_collective(const ChannelCall& call, void* stream) {
  const ChannelOperation& operation = call.operation;
  const Geometry geometry = geometry_of(call);
  auto* kernel = flagged_kernel<Anything, kBatch, false>;
  if ((address_of(call.dest) | address_of(call.source) | call.bytes) % kUnit == 0) {
    const auto choose = [&]<class Work>(Work) { kernel = kernel_for<Work>(call, geometry); };
    if (!operation.reduces()) {
      choose(Copy{});
    } else if (operation.op == Reduction::kSum && !operation.averages) {
      with_usual_float(operation.type, choose);
    }
  }
  const unsigned threads = call.layout.size << geometry.log_width;
  launch(kernel, {call.plan.groups, threads, call.plan.starts_early}, stream, call, geometry);
}

}  // namespace anyshmem::detail::kernels
