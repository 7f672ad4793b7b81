#include "api/experts/routing.hpp"

#include "api/experts/placement.hpp"

namespace anyshmem::detail::experts {
namespace {

/// The parts of a routing's memory. Its epoch comes first.
struct RoutingLayout {
  RoutingLayout(const anyshmem_routing& routing, int ranks)
      : by_rank(routing.grouping == ANYSHMEM_BY_RANK),
        slots_are_ranks(by_rank && ranks <= routing.top_k),
        local_experts((routing.experts + ranks - 1) / ranks),
        keys(by_rank ? ranks : ranks * local_experts),
        width(slots_are_ranks ? 1 : routing.top_k),
        routes_at(aligned(kCountsAt + keys * sizeof(std::uint32_t))),
        rows_at(aligned(routes_at + routing.tokens * routing.top_k * sizeof(Route))),
        bytes(aligned(rows_at + ranks * routing.max_tokens * width * sizeof(std::int32_t))) {}

  bool by_rank;
  bool slots_are_ranks;
  unsigned local_experts;
  unsigned keys;
  unsigned width;
  std::uint64_t routes_at;
  std::uint64_t rows_at;
  std::uint64_t bytes;
};

}  // namespace

std::uint64_t routing_bytes(const anyshmem_routing& routing, int ranks) {
  return RoutingLayout(routing, ranks).bytes;
}

Routing routing_of(const anyshmem_routing& routing, const Buffer& buffer) {
  const RoutingLayout layout(routing, int(buffer.size));
  auto* memory = static_cast<std::byte*>(routing.memory);
  Routing view{};
  view.epoch = reinterpret_cast<std::uint32_t*>(memory);
  view.counts = reinterpret_cast<std::uint32_t*>(memory + kCountsAt);
  view.routes = reinterpret_cast<Route*>(memory + layout.routes_at);
  view.rows = reinterpret_cast<std::int32_t*>(memory + layout.rows_at);
  view.by_rank = layout.by_rank;
  view.slots_are_ranks = layout.slots_are_ranks;
  view.experts = routing.experts;
  view.keys = layout.keys;
  view.tokens = unsigned(routing.tokens);
  view.max_tokens = unsigned(routing.max_tokens);
  view.top_k = Divider(routing.top_k);
  view.width = Divider(layout.width);
  view.local_experts = Divider(layout.local_experts);
  view.local_keys = Divider(layout.keys / buffer.size);
  view.first_source = (buffer.rank + 1) % buffer.size;
  return view;
}

}  // namespace anyshmem::detail::experts
