// The two halves of a combine. The first stores each result in a slot of its token's owner, since
// no other rank can read the experts' output where it lies. The second sums the slots. Across
// nodes, the slots are in the owner's gateway, and replies.hpp comes between the halves.
#pragma once

#include "kernels/experts/moves.hpp"
#include "kernels/experts/parcel.hpp"

namespace anyshmem::detail::experts {

/// The row of the experts' output that the routing has noted, or null.
ANYSHMEM_DEVICE_INLINE Row result_in(const Combine& call, std::int32_t noted) {
  const anyshmem_combine_args& args = call.args;
  if (noted < 0) return {};
  const auto row = std::uint64_t(noted);
  if (row >= args.capacity) {
    report_missing_row(call, row, args.capacity);
    return {};
  }
  return Row::at(static_cast<const std::byte*>(args.values) + row * call.value_bytes,
                 args.sums_weights ? args.row_weights + row * call.routing.top_k.divisor : nullptr);
}

/// An offset in the returns, or in a gateway's slots for one rank.
ANYSHMEM_DEVICE_INLINE std::uint64_t slot_at(const Combine& call, unsigned token, unsigned slot) {
  return std::uint64_t{token * call.slots + slot} * call.slot_bytes;
}

ANYSHMEM_DEVICE_INLINE std::uint64_t returns_at(const Buffer& buffer, std::uint32_t epoch) {
  return buffer.returns_at + buffer.set_at(epoch);
}

/// An offset in a parcel or a reply.
ANYSHMEM_DEVICE_INLINE std::uint64_t sum_at(const Combine& call, unsigned token) {
  return call.rows_at + std::uint64_t{token} * call.slot_bytes;
}

ANYSHMEM_DEVICE_INLINE Row row_at(const Combine& call, const std::byte* values) {
  return Row::at(values, values + call.value_bytes);
}

ANYSHMEM_DEVICE_INLINE void look_up_slot(const Combine& call, const Entry& entry,
                                         std::uint32_t epoch) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const auto [rank, token] = routing.source_of(routing.width.quotient(entry.job), buffer.size);
  const unsigned k = routing.width.remainder(entry.job);
  const Peer& owner = buffer.peers[rank];
  const bool is_far = call.has_replies && buffer.relays[rank].is_far();
  // A reply, and the sum of a whole call, read our own results where they are.
  if (is_far ? buffer.relays[rank].is_client : rank == buffer.rank && call.is_whole) return;
  std::byte* slots =
      is_far ? buffer.relays[rank].slots : owner.buffer.direct + returns_at(buffer, epoch);
  const bool is_absent = owner.mask == Mask::kOurs || has_gone_on(buffer, rank, epoch);
  const Row from = result_in(call, routing.row_of(rank, token, k));
  if (from.values == nullptr || is_absent) return;

  entry.add(from, 0,
            row_at(call, slots + slot_at(call, token, routing.slots_are_ranks ? buffer.rank : k)));
  if (buffer.traffic != nullptr && entry.is_first_slice && rank != buffer.rank) {
    add_traffic(buffer.traffic[is_far ? owner.inbound_holder : rank].of_combine.stored,
                call.value_bytes + call.sending.tail_words * sizeof(float));
  }
}

/// Gives our gateways a parcel with the routes of our tokens, and the weights of this call.
ANYSHMEM_DEVICE_INLINE void ask_for_replies(const Combine& call, std::uint32_t epoch) {
  const Routing& routing = call.routing;
  std::byte* parcel = call.buffer.parcel + call.buffer.set_at(epoch);
  const unsigned first = routing.first_token * routing.top_k.divisor;
  const unsigned choices = routing.own_tokens * routing.top_k.divisor;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = threadIdx.x; i < choices; i += blockDim.x) {
    const float weight = call.args.weights != nullptr ? call.args.weights[first + i] : 1.0F;
    store_plain(parcel + kCountsAt + i * sizeof(Route),
                Route{routing.routes[first + i].code, weight});
  }
  if (threadIdx.x == 0) store_plain(parcel, routing.own_tokens);
  // Only combines raise these flags, so one may be old enough for its epoch to seem a later one.
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < call.buffer.size; rank += blockDim.x) {
    send_word(call, call.buffer.rank, call.buffer.own(0), call.buffer.reply_flag_at(epoch, rank),
              flag_of(call, epoch - 1, 0));
  }
  share_head(call, epoch, kCountsAt + choices * sizeof(Route));
}

ANYSHMEM_DEVICE_INLINE void send_combine(const Combine& call, Batch& batch) {
  const std::uint32_t epoch = device::load_relaxed(&call.buffer.progress->epoch);
  const std::uint32_t made_in = *call.routing.epoch;
  if (call.has_replies && blockIdx.x == call.senders - 1) ask_for_replies(call, epoch);
  run_jobs(
      batch, call.sending, blockIdx.x,
      [&](const Entry& entry) { look_up_slot(call, entry, epoch); },
      [&](const Piece& piece) { copy_piece<Reuse::kNone>(piece, 1, 1); });
  show_terms(call, epoch, made_in);
  if (!finishes_last(call.buffer.progress->finished, call.senders)) return;
  const std::uint64_t flag = flag_of(call, epoch, made_in);
  raise_flags(call, flag);
  if (call.has_replies || (call.is_whole && !call.is_small)) await_flags(call, flag);
}

ANYSHMEM_DEVICE_INLINE void add_up(const Piece& piece, const Spread& spread, bool is_spoilt) {
  if (piece.is_tail) return sum_tails(piece);
  spread.piece_vectors == kStrand ? sum_piece<8, 1>(piece, is_spoilt)
                                  : sum_piece<4, 2>(piece, is_spoilt);
}

/// A token's summands are its biases, and then its slots. A reply stands for several of those.
ANYSHMEM_DEVICE_INLINE void look_up_summand(const Combine& call, const Entry& entry,
                                            std::uint32_t epoch, bool has_masked) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const anyshmem_combine_args& args = call.args;
  const unsigned top_k = routing.top_k.divisor;
  const unsigned token = routing.first_token + entry.job;
  const std::uint64_t offset = std::uint64_t{token} * call.value_bytes;
  const Row sum{static_cast<std::byte*>(args.out_values) + offset,
                pointer_to(address_of(args.out_weights) + token * top_k * sizeof(float))};
  if (entry.index == 0) entry.list(sum);
  if (entry.index < call.biases) {
    entry.add(sum, entry.index,
              Row::at(static_cast<const std::byte*>(args.biases[entry.index]) + offset));
    return;
  }
  const unsigned k = entry.index - call.biases;
  if (k >= top_k) return;
  const unsigned choice = token * top_k + k;
  const Route route = routing.routes[choice];
  const float weight = args.weights != nullptr ? args.weights[choice] : 1.0F;
  const std::int32_t own_row = routing.row_of(buffer.rank, entry.job, k);
  const std::int64_t sent = route.is_sent() ? std::int64_t{route.expert()} : -1;
  if (args.choices != nullptr && args.choices[choice] != sent &&
      route.expert() != Route::kWithheld) {
    report(call.buffer, name_of(call), Cause::kOtherChoice, buffer.rank, token,
           std::uint64_t(args.choices[choice]), std::uint64_t(sent));
  }
  if (!route.is_sent()) return;
  const unsigned rank = routing.local_experts.quotient(route.expert());
  if (has_masked && buffer.peers[rank].mask != Mask::kNone) return;
  const Route* routes = routing.routes + token * top_k;
  if (call.has_replies && buffer.relays[rank].is_far()) {
    const Relay& relay = buffer.relays[rank];
    const auto shares = [&](unsigned other) {
      return buffer.relays[other].gateway == relay.gateway;
    };
    if (any_rank(routing, routes, k, shares)) return;
    entry.add(sum, call.biases + (routing.slots_are_ranks ? relay.leader : k),
              row_at(call, relay.reply_from + buffer.replies_at(epoch) + sum_at(call, entry.job)));
    return;
  }
  const auto is_same = [&](unsigned other) { return other == rank; };
  if (routing.by_rank && any_rank(routing, routes, k, is_same)) return;

  const unsigned slot = routing.slots_are_ranks ? rank : k;
  const Row summand =
      rank == buffer.rank && call.is_whole
          ? result_in(call, own_row)
          : row_at(call, buffer.own(returns_at(buffer, epoch) + slot_at(call, entry.job, slot)));
  if (summand.values != nullptr) entry.add(sum, call.biases + slot, summand, weight);
}

ANYSHMEM_DEVICE_INLINE void receive_combine(const Combine& call, Batch& batch) {
  const Progress& progress = *call.buffer.progress;
  const Receiver receiver(call, call.routing.epoch);
  const std::uint32_t epoch = receiver.epoch();
  const bool has_masked = device::load_relaxed(&progress.has_masked) != 0;
  // A program that only replays a graph learns of a failure in no other way.
  if (threadIdx.x == 0) Receiver::has_failed() = device::load_relaxed(&progress.has_failed) != 0;
  run_jobs(
      batch, call.receiving, receiver.group(),
      [&](const Entry& entry) { look_up_summand(call, entry, epoch, has_masked); },
      [&](const Piece& piece) { add_up(piece, call.receiving, Receiver::has_failed()); }, receiver);
}

}  // namespace anyshmem::detail::experts
