// The library's own kernels. Each function queues one on a hipStream_t, and throws if it cannot.
// The arguments have been checked.
#pragma once

#include <anyshmem/detail/coll/reduce.hpp>
#include "backend/service_kernels.hpp"

#include "kernels/permit.hpp"

namespace anyshmem::detail::kernels {

bool is_capturing(void* stream);

// Whole operations, by one work-group.
void put(void* dest, const void* source, std::size_t bytes, Signal signal, int pe,
         const StreamCall& queue);
void get(void* dest, const void* source, std::size_t bytes, int pe, const StreamCall& queue);
void wait(const std::uint64_t* signal, int comparison, std::uint64_t wanted,
          const StreamCall& queue);
void atomic(const void* symmetric, Atomic operation, void* result, int pe, const StreamCall& queue);
void quiet(const StreamCall& queue);
void barrier(TeamHandle team, const StreamCall& queue);
void copy_collective(TeamHandle team, CopyCollective args, const StreamCall& queue);
template <class T>
void reduce(TeamHandle team, Reduce<T> reduce, const StreamCall& queue);

/// A whole collective within a node by several work-groups, if it has one phase or the PEs one GPU.
void copy_in_one_phase(Team* team, CopyCollective args, unsigned groups, const StreamCall& queue);

/// No kernel, but the runtime's copy, which may block the caller.
void copy_pageable(void* to, const void* from, std::size_t bytes, void* stream);

// The parts of large operations. Those with `groups` use that many work-groups, and rely on the
// stream, not on each other, for their order.
void sync_in_node(Team* team, Signature signature, const StreamCall& queue);
/// If it `drains`, it first completes what the kernels before it have handed to the proxy.
void sync_across_nodes(Team* team, Signature signature, bool drains, const StreamCall& queue);
void copy(void* to, const void* from, std::size_t bytes, unsigned groups, const StreamCall& queue);
void pull_all(const Team* team, CopyCollective args, unsigned groups, const StreamCall& queue);
template <class T>
void reduce_own_slice(const Team* team, Reduce<T> reduce, unsigned groups, const StreamCall& queue);
void store_phase(const Team* team, const PhasePlan& plan, Phase phase, unsigned groups,
                 const StreamCall& queue);
template <class T>
void combine_phase(const Team* team, Reduce<T> reduce, const PhasePlan& plan, Phase phase,
                   Scratch room, unsigned groups, const StreamCall& queue);

}  // namespace anyshmem::detail::kernels

/// The types that streams can reduce.
#define ANYSHMEM_STREAM_TYPES(X) X(short) X(int) X(long) X(float) X(double) X(Half) X(Bfloat16)
