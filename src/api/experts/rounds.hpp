// Checks a dispatch or a combine, cuts it into rounds, and queues their kernels.
#pragma once

#include "api/experts/exchange.hpp"

namespace anyshmem::detail::experts {

std::uint64_t routing_bytes(const anyshmem_routing& routing, int ranks);

/// These are as in <anyshmem/experts.h>, and throw what it refuses.
void dispatch(Call call, Exchange& exchange, anyshmem_routing& routing,
              const anyshmem_dispatch_args& args, std::uint64_t* pending, void* stream);
void combine(Call call, Exchange& exchange, const anyshmem_routing& routing,
             const anyshmem_combine_args& args, std::uint64_t* pending, void* stream);
void receive(Exchange& exchange, std::uint64_t pending, void* stream);
void lay_out(Call call, Exchange& exchange, const anyshmem_layout_args& args, void* stream);
void count(Call call, Exchange& exchange, anyshmem_count_args& args, void* stream);

/// An empty round, by which a rank that waits for another call learns that it will not come.
void say_farewell(Exchange& exchange, void* stream);
/// Waits for the stream, in a way that a signal can interrupt.
void finish(void* stream);

}  // namespace anyshmem::detail::experts
