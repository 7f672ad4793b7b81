// One round of an exchange, as the host describes it to the kernels.
#pragma once

#include "kernels/experts/buffer.hpp"

namespace anyshmem::detail::experts {

/// Rows are moved by strands of so many threads, whatever the size of a wave.
inline constexpr unsigned kStrand = 32;
inline constexpr unsigned kMostThreads = 1024;

/// The vectors of a row that a thread has in flight.
inline constexpr unsigned kCopyDepth = 4;
inline constexpr unsigned kQuantizeDepth = 2;

/// The rows that a work-group looks up at once.
inline constexpr unsigned kBatchEntries = 512;

/// The values that share a scale.
inline constexpr unsigned kRunValues = 128;

/// How a kernel's work-groups share its jobs. A job is one row, with the rows to which it is copied
/// or of which it is the sum. Work-group g takes slice `g % slices` of every `parts`-th job.
struct Spread {
  unsigned groups;
  unsigned movers;  ///< Those of them that have jobs. One more may attend to the counts.
  unsigned threads;
  unsigned jobs;
  Divider parts;
  Divider slices;
  unsigned vectors;  ///< Of a row.
  unsigned slice_vectors;
  unsigned piece_vectors;  ///< What a strand takes at a time.
  /// Of a slice. If the rows have tails of words, those are one more piece.
  Divider pieces;
  unsigned tail_words;
  unsigned batch_jobs;
  unsigned width_shift;  ///< A job has room for 2 to this power of other rows.
};

struct Round {
  Buffer buffer;
  Permit permit;
  Terms terms;
  std::uint32_t digest;  ///< Of the terms that the host knows.
  unsigned lane;         ///< Which of Progress::flags is this round's.
  bool is_whole;         ///< The call has not been split into halves.
  /// Its receivers are few and narrow enough to wait for the flags themselves.
  bool is_small;
  bool has_replies;  ///< It is a combine across nodes.
  unsigned senders;  ///< The first work-groups of this launch. The rest receive.
  std::int64_t* waited_ns;

  /// Whether one launch holds both halves.
  [[nodiscard]] ANYSHMEM_INLINE bool is_fused() const { return is_whole && is_small; }
};

/// The memory of an anyshmem_routing, and the tokens of one round.
struct Routing {
  std::uint32_t* epoch;   ///< Of the dispatch that made it.
  std::uint32_t* counts;  ///< [keys]: our tokens for each expert, or with BY_RANK for each rank.
  Route* routes;          ///< [tokens][top_k].
  /// [ranks][max_tokens][width]: the row that each choice of each rank has here, or -1.
  std::int32_t* rows;

  bool by_rank;
  /// A token's results return in a slot for each rank, and otherwise in one for each choice.
  bool slots_are_ranks;
  unsigned experts;
  unsigned keys;
  unsigned tokens;
  unsigned max_tokens;
  Divider top_k;
  Divider width;  ///< 1 if the slots are ranks, else top_k.
  Divider local_experts;
  Divider local_keys;

  unsigned first_token;
  Divider round_tokens;  ///< The most of any rank.
  unsigned own_tokens;
  unsigned first_source;  ///< Ranks start with different peers, unless they share a cache.

  struct Source {
    unsigned rank;
    unsigned token;  ///< Within the round.
  };
  /// Numbers the tokens of all ranks in the round.
  [[nodiscard]] ANYSHMEM_INLINE Source source_of(unsigned number, unsigned ranks) const {
    const unsigned rank = first_source + round_tokens.quotient(number);
    return {rank < ranks ? rank : rank - ranks, round_tokens.remainder(number)};
  }
  [[nodiscard]] ANYSHMEM_INLINE std::int32_t& row_of(unsigned rank, unsigned token,
                                                     unsigned k) const {
    const std::uint64_t number = std::uint64_t{rank} * max_tokens + first_token + token;
    return rows[number * width.divisor + (slots_are_ranks ? 0 : k)];
  }
};

struct Dispatch : Round {
  Routing routing;
  anyshmem_dispatch_args args;
  Spread sending;
  Spread receiving;
  bool plans;  ///< This is the first round of a new routing.
  unsigned tile_words;
  unsigned routes_at;  ///< These two are offsets in a parcel.
  unsigned rows_at;
  unsigned value_bytes;  ///< Of a row as it travels. Its scales follow.
  unsigned row_bytes;
};

struct Combine : Round {
  Routing routing;
  anyshmem_combine_args args;
  Spread sending;
  Spread replying;
  Spread receiving;
  unsigned biases;
  unsigned slots;        ///< Of a token in the returns.
  unsigned value_bytes;  ///< Its weights follow.
  unsigned slot_bytes;
  unsigned rows_at;  ///< In a parcel, after the routes.
};

struct Count : Round {
  unsigned tokens;
  unsigned experts;
  unsigned local_experts;
  const std::int32_t* per_expert;
  const std::int32_t* per_rank;
  /// In pinned memory: the most tokens of any rank, the rows, and a count for each local expert.
  std::uint32_t* results;
};

struct Layout {
  Buffer buffer;
  Permit permit;
  anyshmem_layout_args args;
  Divider local_experts;
  unsigned nodes;
};

/// Each queues one kernel on a hipStream_t, and throws if it cannot.
void queue(const Dispatch& call, unsigned groups, unsigned threads, void* stream);
void queue(const Combine& call, unsigned groups, unsigned threads, void* stream);
void reply(const Combine& call, void* stream);
void await(const Round& round, void* stream);
void count(const Count& call, void* stream);
void lay_out(const Layout& call, unsigned groups, void* stream);
/// Gives the ranks from `begin` to `end` that mask, and then copies all to `masks` unless it is
/// null.
void update_masks(const Buffer& buffer, const Permit& permit, unsigned begin, unsigned end,
                  bool masked, std::int32_t* masks, void* stream);

/// The calling thread's.
void* own_stream();
bool has_finished(void* stream);

}  // namespace anyshmem::detail::experts
