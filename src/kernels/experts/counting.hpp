// The counts from which a host learns how many rows a dispatch will bring.
#pragma once

#include "kernels/experts/moves.hpp"
#include "kernels/experts/parcel.hpp"

namespace anyshmem::detail::experts {

/// Each choice counts for its expert, but a token only once for a rank and a node. Their tallies
/// follow each other.
ANYSHMEM_DEVICE_INLINE void tally_choice(const Layout& call, unsigned index, unsigned* tallies) {
  const anyshmem_layout_args& args = call.args;
  const auto experts = unsigned(args.experts);
  const unsigned token = index / unsigned(args.top_k);
  const std::int64_t choice = args.choices[index];
  if (!is_expert(choice, experts)) {
    if (choice == -1) return;
    return report(call.buffer, "dispatch", Cause::kBadExpert, call.buffer.rank, token,
                  std::uint64_t(choice), experts);
  }
  const unsigned rank = call.local_experts.quotient(unsigned(choice));
  const int node = call.buffer.peers[rank].node;
  bool has_rank = false;
  bool has_node = false;
  for (unsigned earlier = token * args.top_k; earlier < index; ++earlier) {
    const std::int64_t other = args.choices[earlier];
    if (!is_expert(other, experts)) continue;
    const unsigned other_rank = call.local_experts.quotient(unsigned(other));
    has_rank = has_rank || other_rank == rank;
    has_node = has_node || call.buffer.peers[other_rank].node == node;
  }
  atomicAdd(&tallies[choice], 1U);
  if (!has_rank) atomicAdd(&tallies[experts + rank], 1U);
  if (!has_node) atomicAdd(&tallies[experts + call.buffer.size + node], 1U);
}

ANYSHMEM_DEVICE_INLINE void mark_ranks(const Layout& call) {
  const anyshmem_layout_args& args = call.args;
  for (std::uint64_t i = Grid::rank(); i < args.tokens * call.buffer.size; i += Grid::size()) {
    const unsigned token = unsigned(i) / call.buffer.size;
    const unsigned rank = unsigned(i) % call.buffer.size;
    bool is_there = false;
    for (int k = 0; k < args.top_k; ++k) {
      const std::int64_t choice = args.choices[token * args.top_k + k];
      is_there = is_there || (is_expert(choice, args.experts) &&
                              call.local_experts.quotient(unsigned(choice)) == rank);
    }
    args.in_rank[i] = is_there;
  }
}

ANYSHMEM_DEVICE_INLINE void count_locally(const Layout& call) {
  __shared__ unsigned tallies[3 * ANYSHMEM_MAX_EXPERTS];
  const anyshmem_layout_args& args = call.args;
  const auto ranks_at = unsigned(args.experts);
  const unsigned nodes_at = ranks_at + call.buffer.size;
  const unsigned end = nodes_at + call.nodes;
  for (unsigned i = threadIdx.x; i < end; i += blockDim.x) tallies[i] = 0;
  __syncthreads();
  for (unsigned i = Grid::rank(); i < args.tokens * args.top_k; i += Grid::size()) {
    tally_choice(call, i, tallies);
  }
  if (args.in_rank != nullptr) mark_ranks(call);
  __syncthreads();
  for (unsigned i = threadIdx.x; i < end; i += blockDim.x) {
    if (tallies[i] != 0) device::atomic(AtomicOp::kAdd, &call.buffer.tallies[i], tallies[i]);
  }
  if (!finishes_last(call.buffer.progress->finished, gridDim.x)) return;
  device::fence(true);  // Acquires the other work-groups' additions.
  for (unsigned i = threadIdx.x; i < end; i += blockDim.x) {
    const auto count = std::int32_t(device::atomic(AtomicOp::kSwap, &call.buffer.tallies[i], 0U));
    std::int32_t* out = i < ranks_at   ? args.per_expert
                        : i < nodes_at ? args.per_rank
                                       : args.per_node;
    if (out != nullptr) out[i - (i < ranks_at ? 0 : i < nodes_at ? ranks_at : nodes_at)] = count;
  }
}

/// A round of one work-group, whose parcels hold a count for each rank and then each expert.
ANYSHMEM_DEVICE_INLINE void exchange_counts(const Count& call) {
  const Buffer& buffer = call.buffer;
  const std::uint32_t epoch = device::load_relaxed(&buffer.progress->epoch);
  const std::uint64_t set = buffer.set_at(epoch);
  const unsigned counts = buffer.size * (1 + call.local_experts);
  for (unsigned i = threadIdx.x; i < counts; i += blockDim.x) {
    const std::int32_t count = i < buffer.size                  ? call.per_rank[i]
                               : i - buffer.size < call.experts ? call.per_expert[i - buffer.size]
                                                                : 0;
    store_plain(buffer.parcel + set + kCountsAt + i * sizeof count, count);
  }
  if (threadIdx.x == 0) store_plain(buffer.parcel + set, call.tokens);
  show_terms(call, epoch, 0);
  share_head(call, epoch, kCountsAt + counts * sizeof(std::int32_t));
  device::sync_group();
  raise_flags(call, flag_of(call, epoch, 0));
  await_flags(call, flag_of(call, epoch, 0));
  device::sync_group();

  constexpr unsigned kFirstCount = kCountsAt / sizeof(std::uint32_t);
  for (unsigned i = threadIdx.x; i < 2 + call.local_experts; i += blockDim.x) {
    const unsigned word =
        i == 0   ? 0
        : i == 1 ? kFirstCount + buffer.rank
                 : kFirstCount + buffer.size + buffer.rank * call.local_experts + i - 2;
    std::uint32_t result = i == 0 ? call.tokens : 0;
    for (unsigned rank = 0; rank < buffer.size; ++rank) {
      const Peer& source = buffer.peers[rank];
      const std::uint32_t theirs =
          source.mask != Mask::kNone ? 0 : load_word(source.inbound + set, word);
      result = i != 0 ? result + theirs : theirs > result ? theirs : result;
    }
    call.results[i] = result;
  }
}

}  // namespace anyshmem::detail::experts
