// The receiving half of a dispatch, which copies each token from its parcel to each of its rows.
#pragma once

#include "kernels/experts/moves.hpp"
#include "kernels/experts/parcel.hpp"

namespace anyshmem::detail::experts {

/// Where the rows of each source begin. Every work-group works that out for itself.
struct Ranges {
  unsigned firsts[ANYSHMEM_MAX_EXPERTS];  ///< [source][local key], within the key's rows.
  unsigned totals[ANYSHMEM_MAX_EXPERTS];  ///< By local key.
  unsigned starts[ANYSHMEM_MAX_EXPERTS];  ///< By local key, unless the call has `expert_rows`.
};

/// By one thread for each key, in one work-group of the call.
ANYSHMEM_DEVICE_INLINE void tell_counts(const Dispatch& call, const Ranges& ranges, unsigned key) {
  const anyshmem_dispatch_args& args = call.args;
  const unsigned keys = call.routing.local_keys.divisor;
  const unsigned size = call.buffer.size;
  const unsigned total = ranges.totals[key];
  const std::uint64_t start = args.expert_rows == 0 ? ranges.starts[key] : 0;
  const std::uint64_t room = args.expert_rows == 0 ? args.capacity : args.expert_rows;
  const bool fits = start + total <= room;
  if (!fits && (args.expert_rows != 0 || key == keys - 1)) {
    report(call.buffer, name_of(call), Cause::kTooManyRows, call.buffer.rank,
           args.expert_rows != 0 ? call.buffer.rank * keys + key : ~std::uint64_t{0}, start + total,
           room);
  }
  // The experts may run before the job has stopped, and must stay within their rows.
  const auto count = std::int32_t(fits ? total : 0);
  if (args.out_counts != nullptr) args.out_counts[key] = count;
  if (args.total_counts != nullptr) atomicAdd(&args.total_counts[key], count);
  if (args.out_ranges == nullptr) return;
  ANYSHMEM_NO_UNROLL
  for (unsigned source = 0; source < size; ++source) {
    const unsigned first = ranges.firsts[source * keys + key];
    const unsigned next = source + 1 < size ? ranges.firsts[(source + 1) * keys + key] : total;
    args.out_ranges[key * size + source] = std::int64_t((start + first) << 32 | (next - first));
  }
}

ANYSHMEM_DEVICE_INLINE void find_ranges(const Dispatch& call, std::uint64_t set, Ranges& ranges) {
  const Buffer& buffer = call.buffer;
  const Divider& by_keys = call.routing.local_keys;
  const unsigned keys = by_keys.divisor;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = threadIdx.x; i < buffer.size * keys; i += blockDim.x) {
    const Peer& source = buffer.peers[by_keys.quotient(i)];
    const std::byte* counts = source.inbound + set + kCountsAt;
    ranges.firsts[i] = source.mask != Mask::kNone
                           ? 0
                           : load_word(counts, buffer.rank * keys + by_keys.remainder(i));
  }
  __syncthreads();
  ANYSHMEM_NO_UNROLL
  for (unsigned key = threadIdx.x; key < keys; key += blockDim.x) {
    unsigned total = 0;
    ANYSHMEM_NO_UNROLL
    for (unsigned i = key; i < buffer.size * keys; i += keys) {
      const unsigned count = ranges.firsts[i];
      ranges.firsts[i] = total;
      total += count;
    }
    ranges.totals[key] = total;
  }
  if (call.args.expert_rows != 0) return;
  __syncthreads();
  ANYSHMEM_NO_UNROLL
  for (unsigned key = threadIdx.x; key < keys; key += blockDim.x) {
    unsigned start = 0;
    for (unsigned earlier = 0; earlier < key; ++earlier) start += ranges.totals[earlier];
    ranges.starts[key] = start;
  }
}

/// What one choice of one source's token means for this rank.
struct Arrival {
  Route route;     ///< The choice's own.
  int expert;      ///< Its local expert, or -1.
  bool has_row;    ///< With BY_RANK, all of a token's choices share one.
  bool leads;      ///< No earlier choice shares it.
  unsigned place;  ///< Of the row, among the source's.
};

ANYSHMEM_DEVICE_INLINE Arrival read_arrival(const Dispatch& call, const std::byte* parcel,
                                            unsigned token, unsigned k) {
  const unsigned top_k = call.routing.top_k.divisor;
  const unsigned experts = call.routing.local_experts.divisor;
  const auto local_expert = [&](Route route) {
    const unsigned local = route.expert() - call.buffer.rank * experts;
    return local < experts ? int(local) : -1;
  };
  const unsigned tokens = load_word(parcel, 0);
  const Route own = load_route(parcel + call.routes_at, token * top_k + k);
  Route leader = own;
  unsigned first = k;
  if (call.routing.by_rank) {
    first = 0;
    ANYSHMEM_NO_UNROLL
    for (unsigned other = top_k; other-- > 0;) {
      const Route route = load_route(parcel + call.routes_at, token * top_k + other);
      if (local_expert(route) < 0) continue;
      leader = route;
      first = other;
    }
  }
  return {own, local_expert(own), token < tokens && local_expert(leader) >= 0, first == k,
          leader.place()};
}

ANYSHMEM_DEVICE_INLINE void describe_row(const Dispatch& call, const Arrival& arrival,
                                         std::uint64_t row, unsigned token, unsigned k) {
  const anyshmem_dispatch_args& args = call.args;
  const std::uint64_t choice = row * call.routing.top_k.divisor + k;
  if (args.out_tokens != nullptr && arrival.leads) args.out_tokens[row] = std::int32_t(token);
  if (args.out_choices != nullptr) args.out_choices[choice] = arrival.expert;
  if (args.out_weights != nullptr) {
    args.out_weights[choice] = arrival.expert >= 0 ? arrival.route.weight : 0.0F;
  }
}

/// Finds the row of a choice, and notes it in the routing.
ANYSHMEM_DEVICE_INLINE void look_up_row(const Dispatch& call, const Ranges& ranges,
                                        const Entry& entry, std::uint64_t set) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const anyshmem_dispatch_args& args = call.args;
  const unsigned k = entry.index;
  if (k >= routing.top_k.divisor) return;
  const auto [rank, token] = routing.source_of(entry.job, buffer.size);
  const Peer& source = buffer.peers[rank];
  const std::byte* parcel = source.inbound + set;
  const Arrival arrival = read_arrival(call, parcel, token, k);
  const bool arrives = arrival.has_row && source.mask == Mask::kNone;
  const unsigned key = routing.by_rank || !arrives ? 0 : arrival.expert;
  const std::uint64_t start = args.expert_rows != 0 ? key * args.expert_rows : ranges.starts[key];
  std::int32_t& noted = routing.row_of(rank, token, k);
  const std::uint64_t row =
      args.repeats ? std::uint64_t(noted)
                   : start + ranges.firsts[rank * routing.local_keys.divisor + key] + arrival.place;
  const bool fits =
      row < args.capacity && (args.expert_rows == 0 || row - start < args.expert_rows);
  if (args.repeats) {
    if (arrives && !fits && noted >= 0) report_missing_row(call, row, args.capacity);
  } else if (entry.is_first_slice) {
    if (arrival.leads || !routing.slots_are_ranks) {
      noted = arrives && fits && arrival.leads ? std::int32_t(row) : -1;
    }
    if (arrives && fits) describe_row(call, arrival, row, routing.first_token + token, k);
  }
  if (!arrives || !fits || !arrival.leads) return;

  const std::byte* from = parcel + call.rows_at + std::uint64_t{token} * call.row_bytes;
  const anyshmem_scales& scales = args.out_scales;
  const std::uint64_t word = args.expert_rows != 0
                                 ? key * scales.expert_stride + (row - start) * scales.row_stride
                                 : row * scales.row_stride;
  const Row to{static_cast<std::byte*>(args.out_values) + row * call.value_bytes,
               pointer_to(address_of(scales.data) + word * 4)};
  const bool is_first = entry.add(Row::at(from, from + call.value_bytes), k, to);
  if (buffer.traffic != nullptr && is_first && entry.is_first_slice &&
      source.inbound_holder != int(buffer.rank)) {
    add_traffic(buffer.traffic[source.inbound_holder].of_dispatch.loaded, call.row_bytes);
  }
}

ANYSHMEM_DEVICE_INLINE void receive_dispatch(const Dispatch& call, Batch& batch, Ranges& ranges) {
  const anyshmem_dispatch_args& args = call.args;
  const Receiver receiver(call, args.repeats ? call.routing.epoch : nullptr);
  const unsigned group = receiver.group();
  const std::uint64_t set = call.buffer.set_at(receiver.epoch());
  receiver.await(call.is_fused() ? Part::kHead : Part::kAll);
  __syncthreads();
  find_ranges(call, set, ranges);
  if (call.plans && group == call.receiving.groups - 1) {
    ANYSHMEM_NO_UNROLL
    for (unsigned key = threadIdx.x; key < call.routing.local_keys.divisor; key += blockDim.x) {
      tell_counts(call, ranges, key);
    }
  }
  run_jobs(
      batch, call.receiving, group,
      [&](const Entry& entry) { look_up_row(call, ranges, entry, set); },
      [&](const Piece& piece) {
        copy_piece<Reuse::kLikely>(piece, 1, args.out_scales.word_stride);
      },
      receiver);
  if (!call.plans || args.out_choices == nullptr) return;
  const unsigned top_k = call.routing.top_k.divisor;
  ANYSHMEM_NO_UNROLL
  for (std::uint64_t i = std::uint64_t{ranges.totals[0]} * top_k + group * blockDim.x + threadIdx.x;
       i < args.capacity * top_k; i += call.receiving.groups * blockDim.x) {
    args.out_choices[i] = -1;
  }
}

}  // namespace anyshmem::detail::experts
