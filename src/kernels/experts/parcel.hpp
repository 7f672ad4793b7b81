// The head of a parcel, which one work-group writes, and the parcel's way to its holders.
#pragma once

#include "kernels/experts/flags.hpp"

namespace anyshmem::detail::experts {

/// A put over the network carries at most so many neighbouring tokens.
inline constexpr unsigned kTokensInPut = 32;

ANYSHMEM_INLINE Route load_route(const std::byte* routes, unsigned index) {
  return bit_cast<Route>(
      device::load_relaxed(reinterpret_cast<const std::uint64_t*>(routes) + index));
}

/// Whether rows for a rank go to the proxy.
ANYSHMEM_INLINE bool is_sent_to(const Buffer& buffer, unsigned rank) {
  return buffer.peers[rank].buffer.direct == nullptr && buffer.peers[rank].mask != Mask::kOurs;
}

/// The routes of one token in a parcel.
struct RoutesIn {
  const std::byte* routes;
  unsigned first;

  ANYSHMEM_INLINE Route operator[](unsigned k) const { return load_route(routes, first + k); }
};

/// Whether `holds(rank)` for the rank of any of a token's first `count` choices.
template <class Routes, class Holds>
ANYSHMEM_DEVICE_INLINE bool any_rank(const Routing& routing, Routes routes, unsigned count,
                                     Holds holds) {
  bool any = false;
  ANYSHMEM_NO_UNROLL
  for (unsigned k = 0; k < count; ++k) {
    const Route route = routes[k];
    any = any || (route.is_sent() && holds(routing.local_experts.quotient(route.expert())));
  }
  return any;
}

/// The number of neighbouring tokens in the put that begins with token `first`, or 0 if none does.
template <class Goes>
ANYSHMEM_DEVICE_INLINE unsigned tokens_in_put(unsigned first, unsigned tokens, Goes goes) {
  if (first >= tokens || !goes(first) || (first % kTokensInPut != 0 && goes(first - 1))) return 0;
  unsigned end = first + 1;
  while (end < tokens && end % kTokensInPut != 0 && goes(end)) ++end;
  return end - first;
}

ANYSHMEM_INLINE bool is_expert(std::int64_t choice, unsigned experts) {
  return std::uint64_t(choice) < experts;
}

/// The expert of a Route, for choice number `index` of the call.
ANYSHMEM_INLINE unsigned chosen_expert(const Dispatch& call, unsigned index, bool has_masked) {
  const std::int64_t choice = call.args.choices[index];
  if (!is_expert(choice, call.routing.experts)) return Route::kNoExpert;
  const bool is_masked =
      has_masked &&
      call.buffer.peers[call.routing.local_experts.quotient(unsigned(choice))].mask == Mask::kOurs;
  return is_masked ? Route::kWithheld : unsigned(choice);
}

/// In the shared memory of the work-group that plans.
struct Bitmaps {
  unsigned words[ANYSHMEM_MAX_EXPERTS];   ///< [word of the tile][key].
  unsigned counts[ANYSHMEM_MAX_EXPERTS];  ///< By key, of the tiles before.
};

/// Gives each choice its place among this rank's tokens for that expert or rank, its key. A tile of
/// tokens sets one bit each in their keys' bitmaps, so the places do not depend on any timing.
ANYSHMEM_DEVICE_INLINE void plan(const Dispatch& call, std::byte* parcel, bool has_masked,
                                 Bitmaps& tables) {
  unsigned* bitmaps = tables.words;
  unsigned* counts = tables.counts;
  const Routing& routing = call.routing;
  const unsigned keys = routing.keys;
  const unsigned words = call.tile_words;
  const unsigned top_k = routing.top_k.divisor;
  const auto key_of = [&](unsigned expert) {
    return routing.by_rank ? routing.local_experts.quotient(expert) : expert;
  };
  // Returns the bits that the key had.
  const auto clear = [&](unsigned key) {
    unsigned bits = 0;
    ANYSHMEM_NO_UNROLL
    for (unsigned word = 0; word < words; ++word) {
      bits += __popc(bitmaps[word * keys + key]);
      bitmaps[word * keys + key] = 0;
    }
    return bits;
  };
  ANYSHMEM_NO_UNROLL
  for (unsigned i = threadIdx.x; i < words * keys; i += blockDim.x) bitmaps[i] = counts[i] = 0;
  __syncthreads();
  ANYSHMEM_NO_UNROLL
  for (unsigned tile = 0; tile < routing.tokens; tile += 32 * words) {
    const unsigned begin = tile * top_k + threadIdx.x;
    const unsigned end = smaller(tile + 32 * words, routing.tokens) * top_k;
    ANYSHMEM_NO_UNROLL
    for (unsigned i = begin; i < end; i += blockDim.x) {
      const unsigned expert = chosen_expert(call, i, has_masked);
      const unsigned token = routing.top_k.quotient(i) - tile;
      if (expert >= Route::kWithheld) continue;
      atomicOr(&bitmaps[token / 32 * keys + key_of(expert)], 1U << token % 32);
    }
    __syncthreads();
    ANYSHMEM_NO_UNROLL
    for (unsigned i = begin; i < end; i += blockDim.x) {
      const float weight = call.args.sends_weights ? call.args.weights[i] : 0.0F;
      const unsigned expert = chosen_expert(call, i, has_masked);
      const unsigned token = routing.top_k.quotient(i) - tile;
      unsigned place = 0;
      if (expert < Route::kWithheld) {
        const unsigned* bitmap = bitmaps + key_of(expert);
        place = counts[key_of(expert)];
        ANYSHMEM_NO_UNROLL
        for (unsigned word = 0; word < token / 32; ++word, bitmap += keys) place += __popc(*bitmap);
        place += __popc(*bitmap & ((1U << token % 32) - 1));
      } else if (expert == Route::kNoExpert && call.args.choices[i] != -1) {
        report(call.buffer, name_of(call), Cause::kBadExpert, call.buffer.rank, tile + token,
               std::uint64_t(call.args.choices[i]), routing.experts);
      }
      const Route route{expert << Route::kPlaceBits | place, weight};
      routing.routes[i] = route;
      if (tile + token < routing.own_tokens) {
        store_plain(parcel + call.routes_at + i * sizeof route, route);
      }
    }
    __syncthreads();
    ANYSHMEM_NO_UNROLL
    for (unsigned key = threadIdx.x; key < keys; key += blockDim.x) counts[key] += clear(key);
    __syncthreads();
  }
  ANYSHMEM_NO_UNROLL
  for (unsigned key = threadIdx.x; key < keys; key += blockDim.x) {
    routing.counts[key] = counts[key];
    store_plain(parcel + kCountsAt + key * sizeof(unsigned), counts[key]);
  }
}

/// For the later rounds of a dispatch, and for one that repeats it.
ANYSHMEM_DEVICE_INLINE void recall_plan(const Dispatch& call, std::byte* parcel) {
  const Routing& routing = call.routing;
  const Route* routes = routing.routes + routing.first_token * routing.top_k.divisor;
  ANYSHMEM_NO_UNROLL
  for (unsigned i = threadIdx.x; i < routing.own_tokens * routing.top_k.divisor; i += blockDim.x) {
    store_plain(parcel + call.routes_at + i * sizeof(Route), routes[i]);
  }
  ANYSHMEM_NO_UNROLL
  for (unsigned key = threadIdx.x; key < routing.keys; key += blockDim.x) {
    store_plain(parcel + kCountsAt + key * sizeof(unsigned), routing.counts[key]);
  }
}

/// The work-group that has written the head of our parcel gives it to the other holders. In a
/// combine only the gateways need it.
ANYSHMEM_DEVICE_INLINE void share_head(const Round& round, std::uint32_t epoch, unsigned bytes) {
  const Buffer& buffer = round.buffer;
  if (buffer.n_holders == 0) return;
  device::sync_group();
  const std::uint64_t set = buffer.set_at(epoch);
  const std::byte* head = buffer.parcel + set;
  ANYSHMEM_NO_UNROLL
  for (unsigned at = threadIdx.x * sizeof(Vector); at < bytes; at += blockDim.x * sizeof(Vector)) {
    const auto vector = load_plain<Vector>(head + at);
    ANYSHMEM_NO_UNROLL
    for (unsigned i = 0; i < buffer.n_holders; ++i) {
      const Holder& holder = buffer.holders[i];
      if (round.has_replies && !buffer.relays[holder.rank].is_far()) continue;
      if (buffer.peers[holder.rank].mask == Mask::kOurs) continue;
      if (holder.parcel.direct != nullptr) store_plain(holder.parcel.direct + set + at, vector);
    }
  }
  ANYSHMEM_NO_UNROLL
  for (unsigned i = threadIdx.x; i < buffer.n_holders; i += blockDim.x) {
    const Holder& holder = buffer.holders[i];
    if (is_sent_to(buffer, holder.rank)) put_by_proxy(&round, &holder.parcel, set, head, bytes);
  }
}

/// The last work-group sends each token once to every other node that has any of its experts.
ANYSHMEM_DEVICE_INLINE void forward_tokens(const Dispatch& call, std::uint32_t epoch) {
  const Buffer& buffer = call.buffer;
  const Routing& routing = call.routing;
  const std::uint64_t set = buffer.set_at(epoch);
  const unsigned top_k = routing.top_k.divisor;
  if (threadIdx.x == 0) device::fence(true);  // Acquires what the other work-groups have stored.
  device::sync_group();
  ANYSHMEM_NO_UNROLL
  for (unsigned i = threadIdx.x; i < buffer.n_holders * routing.own_tokens; i += blockDim.x) {
    const Holder& holder = buffer.holders[i / routing.own_tokens];
    const unsigned first = i % routing.own_tokens;
    if (!is_sent_to(buffer, holder.rank)) continue;
    const unsigned count = tokens_in_put(first, routing.own_tokens, [&](unsigned token) {
      return any_rank(routing, RoutesIn{buffer.parcel + set + call.routes_at, token * top_k}, top_k,
                      [&](unsigned rank) { return buffer.relays[rank].gateway == holder.rank; });
    });
    if (count == 0) continue;
    const std::uint64_t at = set + call.rows_at + std::uint64_t{first} * call.row_bytes;
    const std::uint64_t bytes = std::uint64_t{count} * call.row_bytes;
    put_by_proxy(&call, &holder.parcel, at, buffer.parcel + at, bytes);
    if (buffer.traffic != nullptr) add_traffic(buffer.traffic[holder.rank].of_dispatch.sent, bytes);
  }
  device::sync_group();
}

}  // namespace anyshmem::detail::experts
