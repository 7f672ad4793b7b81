#pragma once

#include <vector>

#include "memory/arena.hpp"
#include "topology/topology.hpp"

namespace anyshmem::detail {

/// A window with its arena, and where it lies in each PE that is mapped.
struct Space {
  /// `tag` is added to an offset to name it to the proxy.
  Space(std::unique_ptr<Window> own, std::uint64_t arena_bytes, std::uint64_t tag,
        const Topology& topology, const OnCommit& on_commit)
      : window(std::move(own)),
        arena(*window, arena_bytes, on_commit),
        tag(tag),
        peer_offsets(topology.n_pes, kUnmapped) {
    peer_offsets[topology.my_pe] = 0;
    for (const int pe : topology.neighbours) {
      peer_offsets[pe] = std::int64_t(address_of(window->attach(pe)) - address_of(window->base()));
    }
  }

  [[nodiscard]] Target target(int pe, std::uint64_t offset) const {
    const std::uintptr_t address = address_of(window->base()) + offset + peer_offsets[pe];
    return {peer_offsets[pe] == kUnmapped ? nullptr : pointer_to(address), tag | offset, pe};
  }

  std::shared_ptr<Window> window;
  Arena arena;
  std::uint64_t tag;
  std::vector<std::int64_t> peer_offsets;
};

}  // namespace anyshmem::detail
