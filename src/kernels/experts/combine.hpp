// The two halves of a combine. The first stores each result in a slot of its token's owner, since
// no other rank can read the experts' output where it lies. The second sums the slots.
#pragma once

#include "kernels/experts/moves.hpp"
#include "kernels/experts/outbox.hpp"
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

/// An offset in the buffer of the token's owner.
ANYSHMEM_DEVICE_INLINE std::uint64_t slot_at(const Combine& call, std::uint32_t epoch,
                                             unsigned token, unsigned slot) {
  return call.buffer.returns_at + call.buffer.set_at(epoch) +
         std::uint64_t{token * call.slots + slot} * call.slot_bytes;
}

ANYSHMEM_DEVICE_INLINE void look_up_slot(const Combine& call, const Entry& entry,
                                         const Outbox& outbox, std::uint32_t epoch) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const auto [rank, token] = routing.source_of(routing.width.quotient(entry.job), buffer.size);
  const unsigned k = routing.width.remainder(entry.job);
  // In a whole call, the sum reads our own results where they are.
  if (rank == buffer.rank && call.is_whole) return;
  const Peer& owner = buffer.peers[rank];
  std::byte* mapped = owner.buffer.direct;
  const bool is_absent = owner.mask == Mask::kOurs || has_gone_on(buffer, rank, epoch);
  const Row from = result_in(call, routing.row_of(rank, token, k));
  if (from.values == nullptr || is_absent) return;

  const std::uint64_t at = slot_at(call, epoch, token, routing.slots_are_ranks ? buffer.rank : k);
  const unsigned tail_bytes = call.sending.tail_words * 4;
  std::byte* to = mapped != nullptr ? mapped + at : outbox.take_row(owner.buffer, at);
  entry.add(from, 0, {to, to + call.value_bytes});
  if (buffer.traffic != nullptr && entry.is_first_slice && rank != buffer.rank) {
    anyshmem_traffic& traffic = buffer.traffic[rank].of_combine;
    add_traffic(mapped != nullptr ? traffic.stored : traffic.sent, call.value_bytes + tail_bytes);
  }
}

ANYSHMEM_DEVICE_INLINE void send_combine(const Combine& call, Batch& batch) {
  const std::uint32_t epoch = device::load_relaxed(&call.buffer.progress->epoch);
  const std::uint32_t made_in = *call.routing.epoch;
  __shared__ Outbox::Contents contents;
  const Outbox outbox(call, contents);
  run_jobs(
      batch, call.sending, blockIdx.x,
      [&](const Entry& entry) { look_up_slot(call, entry, outbox, epoch); },
      [&](const Piece& piece) { copy_piece<Reuse::kNone>(piece, 1, 1); }, outbox);
  show_terms(call, epoch, made_in);
  if (!finishes_last(*call.buffer.progress, call.senders)) return;
  const std::uint64_t flag = flag_of(call, epoch, made_in);
  raise_flags(call, flag);
  if (call.buffer.uses_network) {
    __syncthreads();  // The flags leave before the wait.
    if (threadIdx.x == 0) complete_puts(&call);
  }
  if (call.is_whole && !call.is_small) await_flags(call, flag);
}

/// Whether an earlier choice of a token leads to the same rank as choice k.
ANYSHMEM_DEVICE_INLINE bool repeats_rank(const Routing& routing, const Route* routes, unsigned k,
                                         unsigned rank) {
  bool repeats = false;
  ANYSHMEM_NO_UNROLL
  for (unsigned earlier = 0; earlier < k; ++earlier) {
    repeats = repeats || (routes[earlier].is_sent() &&
                          routing.local_experts.quotient(routes[earlier].expert()) == rank);
  }
  return repeats;
}

/// A token's summands are its biases, and then its slots.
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
  if (routing.by_rank && repeats_rank(routing, routing.routes + token * top_k, k, rank)) return;

  const unsigned slot = routing.slots_are_ranks ? rank : k;
  std::byte* returned = buffer.own(slot_at(call, epoch, entry.job, slot));
  const Row summand = rank == buffer.rank && call.is_whole
                          ? result_in(call, own_row)
                          : Row{returned, returned + call.value_bytes};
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
      [&](const Piece& piece) {
        if (piece.is_tail) return sum_tails(piece);
        call.receiving.piece_vectors == kStrand ? sum_piece<8, 1>(piece, Receiver::has_failed())
                                                : sum_piece<4, 2>(piece, Receiver::has_failed());
      },
      receiver);
}

}  // namespace anyshmem::detail::experts
