// What the host can check of a dispatch or a combine. Each function throws what it finds.
#pragma once

#include "api/experts/exchange.hpp"

namespace anyshmem::detail::experts {

/// The words of scales that go with each row.
std::uint64_t scale_words(const anyshmem_dispatch_args& args);

void check_shape(int ranks, int experts, int top_k, std::size_t tokens);
void check(Call call, const Exchange& exchange, const anyshmem_routing& routing,
           const anyshmem_dispatch_args& args);
void check(Call call, const Exchange& exchange, const anyshmem_routing& routing,
           const anyshmem_combine_args& args);
void check(Call call, const Exchange& exchange, const anyshmem_layout_args& args);
void check(Call call, const Exchange& exchange, const anyshmem_count_args& args);

}  // namespace anyshmem::detail::experts
