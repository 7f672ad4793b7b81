// Small and middling collectives within a node. Threads store packets in the members' inboxes and
// poll their own, so a call is one round, with no fence.
//
// A short call's time goes mostly into fetching its instructions. So a work-group has a row of
// threads for each member, which all run the same few, and each usual case has a kernel of its own.
#include <bit>

#include "kernels/elements.hpp"
#include "kernels/flagged_lanes.hpp"

namespace anyshmem::detail::kernels {
namespace {

constexpr unsigned kFlaggedThreads = 512;

/// A row has whole waves. Where lanes run in step, one that waits for data that a mismatched peer
/// never sends would keep its neighbours from reporting that.
#if defined(__HIP__)
constexpr unsigned kNarrowestRow = 64;
#else
constexpr unsigned kNarrowestRow = 32;
#endif

/// A thread that has more than one unit takes them in batches of this many.
constexpr unsigned kBatch = 4;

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

/// One work-group's part in a call. All is sent before anything is written, so the arrays may
/// coincide.
template <class Work, unsigned kUnits>
class Flagged {
 public:
  ANYSHMEM_DEVICE_INLINE Flagged(const Channel& channel, const Geometry& geometry)
      : call_(channel.call), geometry_(geometry), lanes_(channel, geometry) {}

  ANYSHMEM_DEVICE_INLINE void run() const {
    lanes_.for_each(
        [&](const Lane& lane) { lane.is_own() ? lanes_.send_first(lane, 0) : lanes_.send(lane); });
    lanes_.for_each([&](const Lane& lane) {
      if (lane.is_own()) lanes_.receive_first(lane);
    });
    if (lanes_.reduces()) reduce();
    if (!lanes_.reduces() || lanes_.is_sliced()) {
      lanes_.for_each([&](const Lane& lane) { gather(lane); });
    }
  }

  /// The same for one batch of a call that is not sliced. All rows take the same way through it.
  ANYSHMEM_DEVICE_INLINE void run_short() const {
    Units units = {};
    lanes_.for_each([&](const Lane& lane) {
      if (lane.has(kLoads)) lanes_.load_short(lane, units);
      lanes_.send_first(lane, units[0]);
      if (!lane.is_own() && lane.has(kSends)) {
        lanes_.for_each_later_unit(
            lane, [&](unsigned u, unsigned at) { lanes_.send_unit(lane, at, units[u]); });
      }
    });
    lanes_.for_each([&](const Lane& lane) {
      if (!device::kIsGpu && lane.is_own() && lane.has(kLoads)) lanes_.load_short(lane, units);
      if (kUnits == 1 || lane.is_own()) {
        const std::uint64_t unit = lanes_.receive_first(lane);
        if (!lane.is_own()) units[0] = unit;
      } else if (lane.has(kReceives)) {
        lanes_.receive(lane, 0, 0, units);
      }
      if (lanes_.reduces()) return deposit(lane, units);
      if (!lane.has(kStores)) return;
      store_plain(device::in_global(lane.dest), units[0]);
      lanes_.for_each_later_unit(lane, [&](unsigned u, unsigned at) {
        lanes_.store(lane.dest + at, units[u], lane.left - int(at));
      });
    });
    if (!lanes_.reduces()) return;
    Workgroup::sync();
    if constexpr (kUnits > 1) return combine_batch(0);
    lanes_.for_each([&](const Lane& lane) {
      if (!lane.is_own() || !lane.has(kStores)) return;
      store_plain(device::in_global(lane.dest), combine(operands() + lane.column, lanes_.width()));
    });
  }

 private:
  using Units = typename Lanes<Work, kUnits>::Units;

  /// Stores a sender's units in its part of `dest`. Slices follow the operands in a slot.
  ANYSHMEM_DEVICE_INLINE void gather(const Lane& lane) const {
    if (!lanes_.is_sender(lane.member) || (lane.is_own() && lanes_.is_sliced())) return;
    lanes_.for_each_batch([&](unsigned batch) {
      Units units = {};
      lane.is_own() ? lanes_.load(lane, batch, units)
                    : lanes_.receive(lane, batch, geometry_.cut, units);
      lanes_.for_each_unit(lane, batch, [&](unsigned u, unsigned at) {
        lanes_.store(lane.dest + at, units[u], lane.left - int(at));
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
      operands()[(lane.member * kUnits + u) * lanes_.width() + lane.column] = units[u];
    }
  }
  ANYSHMEM_DEVICE_INLINE void combine_batch(unsigned batch) const {
    const unsigned count = smaller(lanes_.width() * kUnits, (geometry_.span - batch) / kUnit);
    ANYSHMEM_NO_UNROLL
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
      const std::uint64_t result = operands()[i] = combine(operands() + i, lanes_.width() * kUnits);
      const unsigned at = call_.layout.rank * geometry_.cut + batch + i * kUnit;
      lanes_.store(call_.dest + (lanes_.begin() + at), result, lanes_.length() - int(at));
    }
  }

  ANYSHMEM_DEVICE_INLINE void reduce() const {
    lanes_.for_each_batch([&](unsigned batch) {
      if (batch != 0) Workgroup::sync();
      lanes_.for_each([&](const Lane& lane) {
        Units units = {};
        lane.is_own() ? lanes_.load(lane, batch, units) : lanes_.receive(lane, batch, 0, units);
        deposit(lane, units);
      });
      Workgroup::sync();
      combine_batch(batch);
      if (!lanes_.is_sliced()) return;
      Workgroup::sync();
      lanes_.for_each([&](const Lane& lane) {
        if (lane.is_own()) return;
        lanes_.for_each_unit(lane, batch, [&](unsigned u, unsigned at) {
          lanes_.send_unit(lane, geometry_.span + at, operands()[u * lanes_.width() + lane.column]);
        });
      });
    });
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint64_t combine(const std::uint64_t* operands,
                                                             unsigned stride) const {
    const int size = call_.layout.size;
    std::uint64_t result = 0;
    if constexpr (std::is_same_v<Work, Anything>) {
      with_element(call_.operation.type, [&](auto element) {
        result = combine_unit<decltype(element)>(operands, stride, size, call_.operation.op,
                                                 Average::of(call_));
      });
    } else if constexpr (!std::is_same_v<Work, Copy>) {
      result = combine_unit<Work>(operands, stride, size, Reduction::kSum, Average{});
    }
    return result;
  }

  const ChannelCall& call_;
  const Geometry& geometry_;
  const Lanes<Work, kUnits> lanes_;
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
