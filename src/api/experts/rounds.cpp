#include "api/experts/rounds.hpp"

#include <algorithm>

#include "api/experts/checks.hpp"
#include "api/experts/routing.hpp"
#include "api/experts/spread.hpp"
#include "api/slow_path.hpp"
#include "api/stream_entry.hpp"

namespace anyshmem::detail::experts {
namespace {

/// Keeps the number of a round's choices, over all ranks, within 31 bits.
constexpr std::uint64_t kMostRoundTokens = (std::uint64_t{1} << 31) / ANYSHMEM_MAX_TOP_K / 2;
constexpr unsigned kMostTileWords = 16;

Terms terms_of(ExpertCall call, const anyshmem_routing& routing, std::size_t hidden) {
  Terms terms{};
  terms[Term::kCall] = std::uint32_t(call);
  terms[Term::kGrouping] = routing.grouping;
  terms[Term::kHidden] = std::uint32_t(hidden);
  terms[Term::kExperts] = routing.experts;
  terms[Term::kTopK] = routing.top_k;
  terms[Term::kMaxTokens] = std::uint32_t(routing.max_tokens);
  return terms;
}

Round round_of(const Exchange& exchange, const Terms& terms, std::int64_t* waited_ns, bool is_whole,
               void* stream) {
  std::uint32_t digest = 0;
  for (const std::uint32_t value : terms.values) {
    digest = (digest ^ digest >> 15 ^ value) * 0x9e3779b1U;
  }
  return {.buffer = exchange.buffer(),
          .permit = exchange.permit_for(stream),
          .terms = terms,
          .digest = digest,
          .lane = 0,
          .is_whole = is_whole,
          .is_small = false,
          .has_replies = false,
          .senders = 0,
          .waited_ns = waited_ns};
}

/// Returns the tokens of a round, given how many have `room`.
unsigned round_tokens(const Exchange& exchange, const Routing& routing, std::uint64_t room,
                      bool is_whole) {
  room = std::min(room, kMostRoundTokens / exchange.buffer().size);
  const std::uint64_t tokens = std::max(routing.max_tokens, 1U);
  if (room < (is_whole ? 1 : tokens)) {
    throw Error("a round of the exchange has room for ", room, " such tokens, but this call needs ",
                is_whole ? 1 : tokens);
  }
  const std::uint64_t rounds = (tokens + room - 1) / room;
  exchange.admit(rounds, is_whole);
  return unsigned((tokens + rounds - 1) / rounds);
}

template <class Kind>
void queue_receivers(Kind call, void* stream) {
  call.senders = 0;
  queue(call, call.receiving.groups, call.receiving.threads, stream);
}

/// `halves` is given the tokens of all ranks in the round, and how many there are likely to be. It
/// returns the Work of the senders and that of the receivers.
template <class Kind, class Halves>
void queue_rounds(Exchange& exchange, Kind& call, unsigned tokens, std::uint64_t* pending,
                  void* stream, Halves halves) {
  const Buffer& buffer = call.buffer;
  Routing& routing = call.routing;
  do {
    const unsigned most = std::min(tokens, routing.max_tokens - routing.first_token);
    routing.round_tokens = Divider(std::max(most, 1U));
    routing.own_tokens =
        std::min(most, routing.tokens - std::min(routing.tokens, routing.first_token));
    const std::uint64_t likely = routing.own_tokens != 0 ? routing.own_tokens : most;
    const auto [sending, receiving] =
        halves(std::uint64_t{most} * buffer.size, likely * buffer.size);
    const Spreads spreads = spread_out(sending, receiving, call.args.multiprocessors,
                                       exchange.nodes() == 1 && buffer.patience_ns == 0);
    call.sending = spreads.sending;
    call.receiving = spreads.receiving;
    call.is_small = spreads.is_small;
    call.senders = call.sending.groups;
    call.lane = exchange.next_lane();
    queue(call, call.senders + (call.is_fused() ? call.receiving.groups : 0), call.sending.threads,
          stream);
    if constexpr (std::is_same_v<Kind, Combine>) {
      if (call.has_replies) reply(call, stream);
    }
    if (pending != nullptr) {
      *pending = exchange.keep(call);
    } else if (!call.is_fused()) {
      queue_receivers(call, stream);
    }
    routing.first_token += tokens;
  } while (routing.first_token < routing.max_tokens);
}

/// Leaves a repeated dispatch only the arrays that it uses.
anyshmem_dispatch_args used_of(anyshmem_dispatch_args args) {
  if (!args.repeats) return args;
  args.sends_weights = false;
  args.out_choices = nullptr;
  return args;
}

}  // namespace

void dispatch(Call call, Exchange& exchange, anyshmem_routing& routing,
              const anyshmem_dispatch_args& args, std::uint64_t* pending, void* stream) {
  check(call, exchange, routing, args);
  const auto words = unsigned(scale_words(args));
  Terms terms =
      terms_of(args.repeats ? ExpertCall::kRepeat : ExpertCall::kDispatch, routing, args.hidden);
  Dispatch work{};
  work.args = used_of(args);
  terms[Term::kFormat] = args.format;
  terms[Term::kScaleWords] = words;
  terms[Term::kWeights] = work.args.sends_weights ? 1 : 0;
  static_cast<Round&>(work) = round_of(exchange, terms, args.waited_ns, pending == nullptr, stream);
  Routing& view = work.routing = routing_of(routing, work.buffer);
  if (exchange.placement().pulls) view.first_source = 0;
  work.tile_words = std::clamp(std::min(ANYSHMEM_MAX_EXPERTS / view.keys, (view.tokens + 31) / 32),
                               1U, kMostTileWords);
  work.value_bytes = unsigned(args.hidden) * (args.format == ANYSHMEM_KEEP_BF16 ? 2 : 1);
  work.row_bytes = unsigned(aligned(work.value_bytes + words * sizeof(std::uint32_t)));
  work.routes_at = unsigned(aligned(kCountsAt + view.keys * sizeof(std::uint32_t)));
  const std::uint64_t routes_bytes = routing.top_k * sizeof(Route);
  const std::uint64_t room = exchange.placement().parcel_bytes - work.routes_at - kRowAlignment;
  const unsigned tokens =
      round_tokens(exchange, view, room / (routes_bytes + work.row_bytes), work.is_whole);
  work.rows_at = unsigned(aligned(work.routes_at + tokens * routes_bytes));

  const TraceScope traced(HostThread{}, call, Activity::kCollective,
                          routing.tokens * work.value_bytes);
  const bool converts = args.format >= ANYSHMEM_TO_FP8;
  const unsigned vectors = work.value_bytes / sizeof(Vector);
  const unsigned top_k = routing.top_k;
  queue_rounds(
      exchange, work, tokens, pending, stream, [&](std::uint64_t all, std::uint64_t likely) {
        work.plans = !args.repeats && view.first_token == 0;
        return std::pair(
            Work{view.own_tokens, view.own_tokens, work.buffer.stores_to_holders ? top_k : 1,
                 converts ? 2 * vectors : vectors, converts ? kQuantizeDepth : kCopyDepth,
                 converts ? 0 : words, std::max(view.keys, view.tokens * top_k)},
            Work{all, likely, top_k, vectors, kCopyDepth, words, view.keys});
      });
  routing.made_by = exchange.id();
}

void combine(Call call, Exchange& exchange, const anyshmem_routing& routing,
             const anyshmem_combine_args& args, std::uint64_t* pending, void* stream) {
  check(call, exchange, routing, args);
  Terms terms = terms_of(ExpertCall::kCombine, routing, args.hidden);
  terms[Term::kWeights] = args.sums_weights ? 1 : 0;
  Combine work{};
  static_cast<Round&>(work) = round_of(exchange, terms, args.waited_ns, pending == nullptr, stream);
  const Routing& view = work.routing = routing_of(routing, work.buffer);
  work.args = args;
  for (const void* bias : args.biases) {
    if (bias != nullptr) work.args.biases[work.biases++] = bias;
  }
  const unsigned top_k = routing.top_k;
  const unsigned words = args.sums_weights ? top_k : 0;
  work.slots = view.slots_are_ranks ? work.buffer.size : top_k;
  work.value_bytes = unsigned(args.hidden) * 2;
  work.slot_bytes = unsigned(aligned(work.value_bytes + words * sizeof(float)));
  const Placement& placement = exchange.placement();
  work.has_replies = placement.replies != 0;
  const std::uint64_t routes_bytes = top_k * sizeof(Route);
  std::uint64_t room = placement.returns_bytes / work.slots / work.slot_bytes;
  if (work.has_replies) {
    room = std::min(room, (placement.parcel_bytes - kRowAlignment - kCountsAt) /
                              (routes_bytes + work.slot_bytes));
  }
  const unsigned tokens = round_tokens(exchange, view, room, work.is_whole);
  work.rows_at = unsigned(aligned(kCountsAt + tokens * routes_bytes));

  const TraceScope traced(HostThread{}, call, Activity::kCollective,
                          routing.tokens * work.value_bytes);
  const unsigned vectors = work.value_bytes / sizeof(Vector);
  const unsigned depth = work.slots > 4 ? 1 : 2;
  queue_rounds(
      exchange, work, tokens, pending, stream, [&](std::uint64_t all, std::uint64_t likely) {
        const std::uint64_t each = likely / work.buffer.size;
        if (work.has_replies) {
          work.replying = spread_out({all, each * placement.replies, top_k, vectors, depth, words},
                                     args.multiprocessors);
        }
        return std::pair(
            Work{all * view.width.divisor, each * work.slots, 1, vectors, kCopyDepth, words,
                 work.has_replies ? view.own_tokens * top_k : 0},
            Work{view.own_tokens, view.own_tokens, work.biases + top_k, vectors, depth, words});
      });
}

void receive(Exchange& exchange, std::uint64_t pending, void* stream) {
  const Permit permit = exchange.permit_for(stream);
  std::visit(
      [&](auto call) {
        call.permit = permit;
        if (!call.is_small) await(call, stream);
        queue_receivers(call, stream);
      },
      exchange.take(pending));
}

void lay_out(Call call, Exchange& exchange, const anyshmem_layout_args& args, void* stream) {
  check(call, exchange, args);
  const Buffer& buffer = exchange.buffer();
  constexpr std::uint64_t kMostGroups = 16;
  const std::uint64_t items = args.tokens * std::max<unsigned>(args.top_k, buffer.size);
  lay_out({buffer, exchange.permit_for(stream), args,
           Divider((args.experts + buffer.size - 1) / buffer.size), unsigned(exchange.nodes())},
          unsigned(std::clamp<std::uint64_t>(items / kMostThreads, 1, kMostGroups)), stream);
}

void count(Call call, Exchange& exchange, anyshmem_count_args& args, void* stream) {
  check(call, exchange, args);
  if (kernels::is_capturing(stream)) {
    throw Error("a graph cannot capture a call whose result the host waits for");
  }
  exchange.admit(1, true);
  Terms terms{};
  terms[Term::kCall] = std::uint32_t(ExpertCall::kCount);
  terms[Term::kExperts] = args.experts;
  const unsigned ranks = exchange.buffer().size;
  Count work{round_of(exchange, terms, nullptr, true, stream),
             unsigned(args.tokens),
             unsigned(args.experts),
             (args.experts + ranks - 1) / ranks,
             args.per_expert,
             args.per_rank,
             exchange.results()};
  work.lane = exchange.next_lane();
  count(work, stream);
  finish(stream);
  args.out_max_tokens = work.results[0];
  args.out_rows = work.results[1];
  if (args.out_per_expert != nullptr) {
    std::copy_n(work.results + 2, work.local_experts, args.out_per_expert);
  }
}

void say_farewell(Exchange& exchange, void* stream) {
  Terms terms{};
  terms[Term::kCall] = std::uint32_t(ExpertCall::kDestroy);
  Combine work{};
  static_cast<Round&>(work) = round_of(exchange, terms, nullptr, false, stream);
  work.routing.epoch = work.buffer.tallies;
  work.senders = 1;
  queue(work, 1, 2 * kStrand, stream);
}

void finish(void* stream) {
  const std::uint64_t start = device::now_ns();
  while (!has_finished(stream)) pause_for_kernel(device::now_ns() - start);
}

}  // namespace anyshmem::detail::experts
