#pragma once

#include <vector>

#include "heap/arena.hpp"
#include "runtime/topology.hpp"

namespace anyshmem::detail {

/// A window with its arena, and where it lies in each PE that is mapped.
struct Space {
  /// `tag` is added to an offset to name it to the proxy.
  Space(std::unique_ptr<Window> own, std::uint64_t arena_bytes, std::uint64_t tag,
        const Topology& topology, const OnCommit& on_commit)
      : window(std::move(own)),
        arena(*window, arena_bytes, on_commit),
        tag(tag),
        distances(topology.n_pes, kUnmapped) {
    distances[topology.my_pe] = 0;
    for (const int pe : topology.neighbours) {
      distances[pe] = std::int64_t(address_of(window->attach(pe)) - address_of(window->base()));
    }
  }

  [[nodiscard]] Target target(int pe, std::uint64_t offset) const {
    const std::uintptr_t address = address_of(window->base()) + offset + distances[pe];
    return {distances[pe] == kUnmapped ? nullptr : pointer_to(address), tag | offset, pe};
  }

  std::shared_ptr<Window> window;
  Arena arena;
  std::uint64_t tag;
  std::vector<std::int64_t> distances;
};

}  // namespace anyshmem::detail
