// The middle of a combine across nodes. A gateway sums its node's results for each token of its
// clients, so that one row of each goes back. The proxy takes those rows from the client's parcel:
// its copies from the program's memory can be held up by a call of the program that waits for us.
#pragma once

#include "kernels/experts/combine.hpp"

namespace anyshmem::detail::experts {

/// Whether our replies hold the results of that rank.
ANYSHMEM_INLINE bool is_served(const Buffer& buffer, unsigned rank) {
  return rank == buffer.rank || (buffer.shares_gateways && !buffer.relays[rank].is_far());
}

ANYSHMEM_INLINE bool gets_reply(const Buffer& buffer, unsigned rank) {
  return buffer.relays[rank].is_client && buffer.peers[rank].mask == Mask::kNone;
}

ANYSHMEM_DEVICE_INLINE void look_up_part(const Combine& call, const Entry& entry,
                                         std::uint32_t epoch) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const auto [client, token] = routing.source_of(entry.job, buffer.size);
  const unsigned k = entry.index;
  if (k >= routing.top_k.divisor || !gets_reply(buffer, client)) return;
  const std::byte* parcel = buffer.peers[client].inbound + buffer.set_at(epoch);
  const RoutesIn routes{parcel + kCountsAt, token * routing.top_k.divisor};
  if (token >= load_word(parcel, 0)) return;
  const Route route = routes[k];
  if (!route.is_sent()) return;
  const unsigned rank = routing.local_experts.quotient(route.expert());
  if (!is_served(buffer, rank)) return;
  const auto is_same = [&](unsigned other) { return other == rank; };
  if (routing.by_rank && any_rank(routing, routes, k, is_same)) return;

  const Relay& relay = buffer.relays[client];
  const std::byte* mapped = relay.reply_to.direct;
  const Row sum = row_at(
      call, (mapped != nullptr ? mapped + buffer.replies_at(epoch) : parcel) + sum_at(call, token));
  const unsigned slot = routing.slots_are_ranks ? rank : k;
  const Row summand = rank == buffer.rank ? result_in(call, routing.row_of(client, token, k))
                                          : row_at(call, relay.slots + slot_at(call, token, slot));
  const bool is_first =
      summand.values != nullptr ? entry.add(sum, slot, summand, route.weight) : entry.list(sum);
  if (buffer.traffic != nullptr && is_first && entry.is_first_slice) {
    anyshmem_traffic& traffic = buffer.traffic[client].of_combine;
    add_traffic(mapped != nullptr ? traffic.stored : traffic.sent, call.slot_bytes);
  }
}

/// By the last work-group.
ANYSHMEM_DEVICE_INLINE void forward_sums(const Combine& call, std::uint32_t epoch) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const unsigned top_k = routing.top_k.divisor;
  if (threadIdx.x == 0) device::fence(true);  // Acquires what the other work-groups have stored.
  device::sync_group();
  ANYSHMEM_NO_UNROLL
  for (unsigned job = threadIdx.x; job < call.replying.jobs; job += blockDim.x) {
    const auto [client, first] = routing.source_of(job, buffer.size);
    if (!gets_reply(buffer, client) || !is_sent_to(buffer, client)) continue;
    const std::byte* parcel = buffer.peers[client].inbound + buffer.set_at(epoch);
    // A rank that has been masked meanwhile may find the head of a later round here.
    const unsigned tokens = smaller(load_word(parcel, 0), routing.round_tokens.divisor);
    const unsigned count = tokens_in_put(first, tokens, [&](unsigned token) {
      return any_rank(routing, RoutesIn{parcel + kCountsAt, token * top_k}, top_k,
                      [&](unsigned rank) { return is_served(buffer, rank); });
    });
    if (count == 0) continue;
    const std::uint64_t at = sum_at(call, first);
    put_by_proxy(&call, &buffer.relays[client].reply_to, buffer.replies_at(epoch) + at, parcel + at,
                 std::uint64_t{count} * call.slot_bytes);
  }
  device::sync_group();
}

/// By a work-group. Waits for the reply flag of each rank that is not masked and `is_awaited`.
template <class IsAwaited>
ANYSHMEM_DEVICE_INLINE void await_reply_flags(const Round& round, std::uint64_t flag,
                                              IsAwaited is_awaited) {
  const Buffer& buffer = round.buffer;
  const std::uint64_t start = device::now_ns();
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < buffer.size; rank += blockDim.x) {
    if (!is_awaited(rank) || buffer.peers[rank].mask != Mask::kNone) continue;
    const std::uint64_t* at = word_at(buffer, buffer.reply_flag_at(epoch_of(flag), rank));
    await_flag(round, rank, flag, at, at, false);
    if (round.waited_ns != nullptr) round.waited_ns[rank] += std::int64_t(device::now_ns() - start);
  }
}

ANYSHMEM_DEVICE_INLINE void await_replies(const Round& round, std::uint64_t flag) {
  await_reply_flags(round, flag,
                    [&](unsigned rank) { return round.buffer.relays[rank].gateway == int(rank); });
}

ANYSHMEM_DEVICE_INLINE void send_replies(const Combine& call, Batch& batch) {
  const Buffer& buffer = call.buffer;
  const std::uint64_t flag = device::load_relaxed(&buffer.progress->flags[call.lane]);
  const std::uint32_t epoch = epoch_of(flag);
  const bool has_failed = device::load_relaxed(&buffer.progress->has_failed) != 0;
  run_jobs(
      batch, call.replying, blockIdx.x,
      [&](const Entry& entry) { look_up_part(call, entry, epoch); },
      [&](const Piece& piece) { add_up(piece, call.replying, has_failed); });
  if (!finishes_last(buffer.progress->finished, gridDim.x)) return;
  if (buffer.uses_network) forward_sums(call, epoch);
  // A gateway has only one set of slots, so the ranks of a node wait until all have emptied theirs.
  const auto shares_slots = [&](unsigned rank) {
    return rank != buffer.rank && is_served(buffer, rank);
  };
  ANYSHMEM_NO_UNROLL
  for (unsigned rank = threadIdx.x; rank < buffer.size; rank += blockDim.x) {
    if (!buffer.relays[rank].is_client && !shares_slots(rank)) continue;
    send_flag(call, rank, buffer.reply_flag_at(epoch, buffer.rank), flag);
  }
  await_reply_flags(call, flag, shares_slots);
  if (call.is_whole) await_replies(call, flag);
}

}  // namespace anyshmem::detail::experts
