// Large collectives, and all across nodes. In the first round the members tell each other where
// their arrays lie. If all are symmetric, the data moves straight between them, and otherwise
// through the stages.
#include "kernels/row_exchange.hpp"
#include "kernels/staged.hpp"

namespace anyshmem::detail::kernels {
namespace {

template <bool kReduces>
ANYSHMEM_BULK_KERNEL staged_kernel(const ChannelCall call) {
  Stages::run(call, [](Stages& stages) { Staged<kReduces>(stages).run(false); });
}

ANYSHMEM_BULK_KERNEL rows_kernel(const ChannelCall call) {
  __shared__ RowParts sent;
  __shared__ RowParts received;
  __shared__ std::int64_t longest[kMaxChannelMembers];
  Stages::run(call, [&](Stages& stages) {
    RowExchange(stages, sent, received).run(longest);
    Workgroup::sync();
  });
}

/// Out of line, so that the usual case keeps its registers. Returns the next epoch.
template <bool kReduces>
__device__ __attribute__((noinline)) std::uint32_t go_on_staged(const ChannelCall& call,
                                                                std::uint32_t epoch) {
  Stages stages(call);
  stages.epoch = epoch;
  Staged<kReduces>(stages).run(true);
  return stages.epoch;
}

// The two functions below work on offered arrays, and return whether they have stored in a peer's.
// A peer's header shows that its whole kernel has begun, and that kernel ends only when it has
// heard from every channel. So any work-group may take any tile.

ANYSHMEM_DEVICE_INLINE bool copy_directly(const ChannelCall& call) {
  const ChannelOperation& operation = call.operation;
  const int rank = call.layout.rank;
  const int size = call.layout.size;
  const bool pulls = call.plan.pulls;
  const bool spreads = !pulls && operation.kind == ChannelKind::kFcollect;
  const bool has_root = operation.kind == ChannelKind::kBroadcast;
  const unsigned log_parts = spreads || has_root ? 0 : 32 - __clz(size - 1);
  using Share = TileShare<kVectorsInTile>;
  Turns::in_grid(call).take(Share::count_in(call.bytes) << log_parts, [&](unsigned tile) {
    const int member = has_root ? operation.root : (rank + 1 + tile) & ((1 << log_parts) - 1);
    if (member >= size) return;
    const int sender = pulls ? member : rank;
    const int receiver = pulls ? rank : member;
    const std::byte* from = call.source + (operation.scatters() ? receiver * call.bytes : 0) +
                            (pulls ? member_table().sources[member] : 0);
    std::byte* to = call.dest + (has_root ? 0 : sender * call.bytes) +
                    (pulls || spreads ? 0 : member_table().dests[member]);
    const Share share(tile >> log_parts, call.bytes);
    Vector held[kVectorsInTile] = {};
    share.load(held, from);
    share.store({to, from, call.bytes, size, rank, spreads}, held);
  });
  return !pulls;
}

ANYSHMEM_DEVICE_INLINE bool reduce_directly(const ChannelCall& call) {
  const int rank = call.layout.rank;
  Operands arrays{call.dest, call.source, call.bytes, call.layout.size, rank, false};
  if (call.operation.scatters()) {
    arrays.source += rank * call.bytes;
  } else {
    const Slices slices{call.bytes, call.plan.slice};
    arrays.dest += slices.offset(rank);
    arrays.source += slices.offset(rank);
    arrays.bytes = slices.bytes(rank);
    arrays.to_all = true;
  }
  with_sum(call, [&]<class Loop>(Loop) {
    sum_tiles<typename Loop::T, Loop::kMembers>(arrays, Turns::in_grid(call), Average::of(call));
  });
  return arrays.to_all;
}

/// The last round keeps each member until the others have left its arrays. It needs a fence only
/// after stores to them: a load has been performed once its value has been stored.
template <bool kReduces>
ANYSHMEM_BULK_KERNEL direct_kernel(const ANYSHMEM_IN_PLACE ChannelCall call) {
  const auto offer = [&](int /*member*/, unsigned k) -> std::uint64_t {
    return address_of(k == 0 ? call.source : call.dest) - address_of(call.layout.window);
  };
  const auto take = [&](int member, unsigned k, std::uint64_t theirs) {
    (k == 0 ? member_table().sources : member_table().dests)[member] += theirs - offer(member, k);
    return theirs != kNotOffered;
  };
  Stages::run(call, [&](Stages& stages) {
    if (__builtin_expect(!stages.open<true>(false, offer, take), 0)) {
      stages.epoch = go_on_staged<kReduces>(call, stages.epoch);
    } else {
      stages.round<true>(kReduces ? reduce_directly(call) : copy_directly(call));
    }
  });
}

}  // namespace

void bulk_collective(const ChannelCall& call, void* stream) {
  const bool reduces = call.operation.reduces();
  auto* kernel = call.operation.kind == ChannelKind::kAlltoallRows ? rows_kernel
                 : call.plan.offers ? (reduces ? direct_kernel<true> : direct_kernel<false>)
                                    : (reduces ? staged_kernel<true> : staged_kernel<false>);
  launch(kernel, {call.plan.groups, kBulkThreads, call.plan.starts_early}, stream, call);
}

}  // namespace anyshmem::detail::kernels
