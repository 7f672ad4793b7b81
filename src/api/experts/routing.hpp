// What the memory of an anyshmem_routing holds.
#pragma once

#include "kernels/experts/calls.hpp"

namespace anyshmem::detail::experts {

std::uint64_t routing_bytes(const anyshmem_routing& routing, int ranks);
/// As the kernels see it, but for the tokens of a round.
Routing routing_of(const anyshmem_routing& routing, const Buffer& buffer);

}  // namespace anyshmem::detail::experts
