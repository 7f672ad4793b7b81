#include "api/experts/checks.hpp"

#include <limits>

#include "api/channel_calls.hpp"
#include "api/entry.hpp"
#include "api/experts/rounds.hpp"

namespace anyshmem::detail::experts {
namespace {

constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();

template <class T>
void check_items(Call call, const char* name, const T* items, std::uint64_t count) {
  if (items == nullptr && count != 0) throw Error(name, " is null");
  check_array(call, name, items, count * sizeof(T), alignof(T));
}

template <class T>
void check_if_given(Call call, const char* name, const T* items, std::uint64_t count) {
  if (items != nullptr) check_items(call, name, items, count);
}

void check_rows(Call call, const char* name, const void* rows, std::uint64_t bytes) {
  check_items(call, name, static_cast<const Vector*>(rows), bytes / sizeof(Vector));
}

void check_scales(Call call, const char* name, const anyshmem_scales& scales, bool are_used) {
  check_items(call, name, static_cast<const std::uint32_t*>(scales.data), are_used ? 1 : 0);
}

void check_hidden(std::size_t hidden, std::size_t multiple) {
  check_range("the hidden size", std::int64_t(hidden), 1, ANYSHMEM_MAX_HIDDEN);
  if (hidden % multiple != 0) {
    throw Error("the hidden size is ", hidden, ", but must be a multiple of ", multiple);
  }
}

void check_experts(const Exchange& exchange, int experts) {
  if (experts <= exchange.options().experts) return;
  throw Error("there are ", experts, " experts, but the exchange was made for ",
              exchange.options().experts);
}

void check_routing(Call call, const Exchange& exchange, const anyshmem_routing& routing,
                   bool is_made) {
  const Buffer& buffer = exchange.buffer();
  check_range("grouping", routing.grouping, ANYSHMEM_BY_EXPERT, ANYSHMEM_BY_RANK);
  check_shape(int(buffer.size), routing.experts, routing.top_k, routing.tokens);
  check_experts(exchange, routing.experts);
  check_range("the most tokens of a rank", std::int64_t(routing.max_tokens), 0,
              ANYSHMEM_MAX_TOKENS);
  if (routing.tokens > routing.max_tokens) {
    throw Error("rank ", buffer.rank, " has ", routing.tokens, " tokens, but the most is ",
                routing.max_tokens);
  }
  if (is_made && routing.made_by != exchange.id()) {
    throw Error("the routing of rank ", buffer.rank, " is stale: ",
                routing.made_by == 0 ? "no dispatch has made it" : "another exchange has made it");
  }
  check_rows(call, "the routing's memory", routing.memory,
             routing_bytes(routing, int(buffer.size)));
}

void check_descriptions(Call call, const Buffer& buffer, const anyshmem_routing& routing,
                        const anyshmem_dispatch_args& args, std::uint64_t keys) {
  const std::uint64_t choices = routing.tokens * routing.top_k;
  check_items(call, "choices", args.choices, choices);
  if (args.sends_weights) check_items(call, "weights", args.weights, choices);
  if (routing.grouping == ANYSHMEM_BY_EXPERT &&
      (args.out_choices != nullptr || args.out_weights != nullptr)) {
    throw Error("only a dispatch by rank gives out_choices and out_weights");
  }
  if (args.out_weights != nullptr && !args.sends_weights) {
    throw Error("out_weights needs sends_weights");
  }
  check_if_given(call, "out_counts", args.out_counts, keys);
  check_if_given(call, "total_counts", args.total_counts, keys);
  check_if_given(call, "out_ranges", args.out_ranges, keys * buffer.size);
  check_if_given(call, "out_tokens", args.out_tokens, args.capacity);
  check_if_given(call, "out_choices", args.out_choices, args.capacity * routing.top_k);
  check_if_given(call, "out_weights", args.out_weights, args.capacity * routing.top_k);
}

}  // namespace

std::uint64_t scale_words(const anyshmem_dispatch_args& args) {
  const std::uint64_t runs = args.hidden / kRunValues;
  switch (args.format) {
    case ANYSHMEM_KEEP_BF16: return 0;
    case ANYSHMEM_KEEP_FP8: return args.scale_words;
    case ANYSHMEM_TO_FP8_UE8M0: return (runs + 3) / 4;
    default: return runs;
  }
}

void check_shape(int ranks, int experts, int top_k, std::size_t tokens) {
  check_range("the number of experts", experts, 1,
              std::int64_t{ANYSHMEM_MAX_EXPERTS} / ranks * ranks);
  check_range("top-k", top_k, 1, ANYSHMEM_MAX_TOP_K);
  check_range("the number of tokens", std::int64_t(tokens), 0, ANYSHMEM_MAX_TOKENS);
}

void check(Call call, const Exchange& exchange, const anyshmem_routing& routing,
           const anyshmem_dispatch_args& args) {
  const Buffer& buffer = exchange.buffer();
  check_routing(call, exchange, routing, args.repeats);
  check_range("format", args.format, ANYSHMEM_KEEP_BF16, ANYSHMEM_TO_FP8_UE8M0);
  const bool keeps_bf16 = args.format == ANYSHMEM_KEEP_BF16;
  const bool keeps_fp8 = args.format == ANYSHMEM_KEEP_FP8;
  check_hidden(args.hidden, keeps_bf16 ? sizeof(Vector) / 2 : kRunValues);
  const std::uint64_t words = scale_words(args);
  check_range("scale_words", std::int64_t(words), 0, std::int64_t(args.hidden / 4));
  check_range("capacity", std::int64_t(args.capacity), 0, kMostRows);
  check_range("multiprocessors", args.multiprocessors, 0, kMostRows);
  const bool by_rank = routing.grouping == ANYSHMEM_BY_RANK;
  const std::uint64_t keys = by_rank ? 1 : (routing.experts + buffer.size - 1) / buffer.size;
  check_range("expert_rows", std::int64_t(args.expert_rows), 0,
              by_rank ? 0 : std::int64_t(args.capacity / keys));

  check_rows(call, "values", args.values, routing.tokens * args.hidden * (keeps_fp8 ? 1 : 2));
  check_scales(call, "scales", args.scales, keeps_fp8 && words * routing.tokens != 0);
  check_rows(call, "out_values", args.out_values,
             args.capacity * args.hidden * (keeps_bf16 ? 2 : 1));
  check_scales(call, "out_scales", args.out_scales, words * args.capacity != 0);
  check_if_given(call, "waited_ns", args.waited_ns, buffer.size);
  if (!args.repeats) check_descriptions(call, buffer, routing, args, keys);
}

void check(Call call, const Exchange& exchange, const anyshmem_routing& routing,
           const anyshmem_combine_args& args) {
  check_routing(call, exchange, routing, true);
  check_hidden(args.hidden, sizeof(Vector) / 2);
  check_range("capacity", std::int64_t(args.capacity), 0, kMostRows);
  check_range("multiprocessors", args.multiprocessors, 0, kMostRows);
  if (routing.grouping == ANYSHMEM_BY_RANK ? args.weights != nullptr : args.sums_weights) {
    throw Error("weights are for a routing by expert, and sums_weights for one by rank");
  }
  const std::uint64_t choices = routing.tokens * routing.top_k;
  const std::uint64_t bytes = routing.tokens * args.hidden * 2;
  check_rows(call, "values", args.values, args.capacity * args.hidden * 2);
  check_rows(call, "out_values", args.out_values, bytes);
  for (const void* bias : args.biases)
    check_rows(call, "a bias", bias, bias != nullptr ? bytes : 0);
  check_if_given(call, "choices", args.choices, choices);
  check_if_given(call, "weights", args.weights, choices);
  check_if_given(call, "waited_ns", args.waited_ns, exchange.buffer().size);
  if (!args.sums_weights) return;
  check_items(call, "row_weights", args.row_weights, args.capacity * routing.top_k);
  check_items(call, "out_weights", args.out_weights, choices);
}

void check(Call call, const Exchange& exchange, const anyshmem_layout_args& args) {
  const unsigned ranks = exchange.buffer().size;
  check_shape(int(ranks), args.experts, args.top_k, args.tokens);
  check_items(call, "choices", args.choices, args.tokens * args.top_k);
  check_if_given(call, "per_expert", args.per_expert, args.experts);
  check_if_given(call, "per_rank", args.per_rank, ranks);
  check_if_given(call, "per_node", args.per_node, exchange.nodes());
  check_if_given(call, "in_rank", args.in_rank, args.tokens * ranks);
}

void check(Call call, const Exchange& exchange, const anyshmem_count_args& args) {
  check_shape(int(exchange.buffer().size), args.experts, 1, args.tokens);
  check_experts(exchange, args.experts);
  check_items(call, "per_expert", args.per_expert, args.experts);
  check_items(call, "per_rank", args.per_rank, exchange.buffer().size);
}

}  // namespace anyshmem::detail::experts
