// The sending half of a dispatch, which puts each token into the copies of the parcel.
#pragma once

#include "kernels/experts/moves.hpp"
#include "kernels/experts/parcel.hpp"

namespace anyshmem::detail::experts {

/// Lists the copies of the parcel that need a token: one for each choice, unless an earlier choice
/// has the same.
ANYSHMEM_DEVICE_INLINE void look_up_holder(const Dispatch& call, const Entry& entry,
                                           std::uint64_t set, bool has_masked) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const unsigned token = routing.first_token + entry.job;
  const auto outbound = [&](unsigned k) -> const Peer* {
    const unsigned index = token * routing.top_k.divisor + k;
    const unsigned expert =
        call.plans ? chosen_expert(call, index, has_masked) : routing.routes[index].expert();
    return expert < Route::kWithheld ? buffer.peers + routing.local_experts.quotient(expert)
                                     : nullptr;
  };
  std::byte* parcel = buffer.parcel;
  if (buffer.stores_to_holders) {
    const Peer* peer = entry.index < routing.top_k.divisor ? outbound(entry.index) : nullptr;
    if (peer == nullptr) return;
    ANYSHMEM_NO_UNROLL
    for (unsigned k = 0; k < entry.index; ++k) {
      const Peer* earlier = outbound(k);
      if (earlier != nullptr && earlier->outbound == peer->outbound) return;
    }
    parcel = peer->outbound;
    if (buffer.traffic != nullptr && entry.is_first_slice && parcel != buffer.parcel) {
      add_traffic(buffer.traffic[peer->outbound_holder].of_dispatch.stored, call.row_bytes);
    }
  }
  const anyshmem_dispatch_args& args = call.args;
  const std::byte* values = static_cast<const std::byte*>(args.values) +
                            std::uint64_t{token} * call.sending.vectors * sizeof(Vector);
  const std::uintptr_t scales = address_of(args.scales.data) + token * args.scales.row_stride * 4;
  std::byte* row = parcel + set + call.rows_at + std::uint64_t{entry.job} * call.row_bytes;
  entry.add(Row::at(values, pointer_to(scales)), entry.index, {row, row + call.value_bytes});
}

/// The first work-group writes the parcel's head while the others move the tokens.
ANYSHMEM_DEVICE_INLINE void send_dispatch(const Dispatch& call, Batch& batch, Bitmaps& bitmaps) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const std::uint32_t epoch = device::load_relaxed(&buffer.progress->epoch);
  const bool has_masked = device::load_relaxed(&buffer.progress->has_masked) != 0;
  const std::uint32_t made_in = call.args.repeats ? *routing.epoch : 0;
  const std::uint64_t flag = flag_of(call, epoch, made_in);
  const std::uint64_t set = buffer.set_at(epoch);
  if (blockIdx.x == 0) {
    std::byte* parcel = buffer.parcel + set;
    call.plans ? plan(call, parcel, has_masked, bitmaps) : recall_plan(call, parcel);
    if (threadIdx.x == 0) {
      store_plain(parcel, routing.own_tokens);
      if (call.plans) *routing.epoch = epoch;
    }
    show_terms(call, epoch, made_in);
    share_head(call, epoch,
               call.routes_at + routing.own_tokens * routing.top_k.divisor * sizeof(Route));
    if (call.is_fused()) {
      // The receivers can then look up their rows while the tokens are on their way.
      device::sync_group();
      send_flags(call, buffer.head_flag_at(epoch, buffer.rank), flag);
    }
  }
  const unsigned planners = call.senders - call.sending.movers;
  if (blockIdx.x >= planners) {
    run_jobs(
        batch, call.sending, blockIdx.x - planners,
        [&](const Entry& entry) { look_up_holder(call, entry, set, has_masked); },
        [&](const Piece& piece) {
          call.args.format >= ANYSHMEM_TO_FP8
              ? quantize_piece(piece, call.args.format, call.sending.vectors)
              : copy_piece<Reuse::kLikely>(piece, call.args.scales.word_stride, 1);
        });
  }
  if (!finishes_last(buffer.progress->finished, call.senders)) return;
  if (buffer.uses_network) forward_tokens(call, epoch);
  raise_flags(call, flag);
  if (call.is_whole && !call.is_small) await_flags(call, flag);
}

}  // namespace anyshmem::detail::experts
