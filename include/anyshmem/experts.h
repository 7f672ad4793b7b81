// Dispatch and combine for a mixture of experts, in C99. The conventions are those of binding.h.
//
// R is the size of the team, E the number of experts, L = ceil(E / R) those of one rank (expert e
// lives on rank e / L), T this rank's tokens, H the values in a token, and K the experts that a
// token chooses. Arrays are dense unless they have strides, and lie in any memory that kernels can
// reach. Rows of values start at multiples of 16 bytes. An array with no elements may be null.
//
// Calls are collective unless they say otherwise: all ranks make them in one order. Those of one
// exchange must run one after another, so a caller that changes streams orders them by an event.
// A graph can capture every call that takes a stream, except anyshmem_experts_count. With
// ANYSHMEM_NO_STREAM, a call returns when its work is done.
//
// What the host can see to be wrong is REFUSED, and nothing is sent. What only a kernel can see
// fails the job, in words that name the rank and the value: an expert out of range, more rows than
// an output holds, other choices than were dispatched, or ranks that disagree on the call, its
// shape or its routing. Later calls, and anyshmem_experts_check, then return JOB_FAILED, and
// once a kernel has met the failure, replays of a combine give NaN.
#pragma once

#include <anyshmem/binding.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/// The most that K, L * R, T and H can be.
enum {
  ANYSHMEM_MAX_TOP_K = 16,
  ANYSHMEM_MAX_EXPERTS = 2048,
  ANYSHMEM_MAX_TOKENS = 1 << 20,
  ANYSHMEM_MAX_HIDDEN = 1 << 20
};

/// An exchange: the buffers through which a team's tokens travel. 0 names none.
typedef uint64_t anyshmem_experts;

/// How tokens move within a node. Unless ANYSHMEM_EXPERT_TOKENS says otherwise, the receivers pull
/// them where the node's ranks share one GPU and have no masks. Elsewhere the senders push them.
enum { ANYSHMEM_BY_TOPOLOGY = 0, ANYSHMEM_PUSH = 1, ANYSHMEM_PULL = 2 };

/// The first four size the buffers, for one round of bfloat16 tokens. A call may have any H and K,
/// and any E up to `experts`. If its tokens do not fit, it takes several rounds.
typedef struct {
  size_t round_tokens;
  size_t hidden;
  int top_k;  ///< For ANYSHMEM_BY_RANK alone, min(K, R) is enough.
  int experts;
  int movement;  ///< BY_TOPOLOGY, PUSH or PULL.
  /// Unless it is 0, a rank that dies, or is silent for this long, is masked and the others go on.
  /// Calls must then fit in one round. A rank that is frozen in the middle of a call, and thaws
  /// after it was masked, can get wrong results from that call, and spoil the sums of a later one.
  double mask_after_s;
  bool counts_traffic;  ///< For anyshmem_experts_traffic. It costs a little time.
  bool whole_calls;     ///< No call will be split into halves. That halves the buffers.
} anyshmem_experts_options;

/// Waits for the ranks' hosts, and refuses on all of them if their options differ or one has no
/// room. The buffers come from the heap if the team has all PEs, and otherwise from the room for
/// teams. The team must last as long as the exchange.
int anyshmem_experts_create(const char* call, anyshmem_team team,
                            const anyshmem_experts_options* options, anyshmem_experts* exchange);
/// Local, and the same on all ranks: the bytes that each would take for such an exchange. They grow
/// in step with `round_tokens`, and docs/experts-cpp.md says how the team's nodes bear on them.
int anyshmem_experts_bytes(const char* call, anyshmem_team team,
                           const anyshmem_experts_options* options, size_t* bytes);
/// Waits for this PE's kernels, and for the other ranks. With masks, or after a death, it waits for
/// no rank and the buffers stay until finalize, which also destroys the exchanges that are left.
int anyshmem_experts_destroy(const char* call, anyshmem_experts exchange);

typedef struct {
  size_t bytes;  ///< Of this rank's buffers.
  int movement;  ///< PUSH or PULL.
  int nodes;
} anyshmem_experts_facts;

/// These two are local. The second waits for nothing: it returns JOB_FAILED if a kernel that has
/// run so far has found a fault, or if the job has failed otherwise.
int anyshmem_experts_describe(const char* call, anyshmem_experts exchange,
                              anyshmem_experts_facts* facts);
int anyshmem_experts_check(const char* call, anyshmem_experts exchange);

/// BY_EXPERT delivers a token once for each expert that it chose, even one that it chose twice, and
/// BY_RANK once for each rank that has any of them. The rows of an expert, or with BY_RANK all the
/// rows, are in the order of their source ranks and then of their tokens.
enum { ANYSHMEM_BY_EXPERT = 0, ANYSHMEM_BY_RANK = 1 };

/// Where a dispatch has sent each token. The caller fills in all but `made_by`. It serves any
/// number of combines and repeated dispatches on that exchange, for as long as `memory` lasts.
typedef struct {
  int grouping;  ///< BY_EXPERT or BY_RANK.
  int experts;
  int top_k;
  size_t tokens;      ///< T, which may be 0.
  size_t max_tokens;  ///< At least every rank's T, and the same on all ranks.
  void* memory;       ///< Aligned to 16 bytes. It needs no initial value.
  uint64_t made_by;   ///< Dispatch sets it.
} anyshmem_routing;

/// Returns the bytes of `memory` that a routing needs, in a team of so many ranks. It needs no job.
size_t anyshmem_routing_bytes(const anyshmem_routing* routing, int ranks);

/// What a dispatch does with its values. The three that convert take bfloat16 and give e4m3, with
/// the same bits on every device. Each run of 128 values has a scale s = a / 448, where a is its
/// largest magnitude but at least 1e-4, and its values are multiplied by 448 / a in float32.
enum {
  ANYSHMEM_KEEP_BF16 = 0,    ///< H is a multiple of 8. The others need a multiple of 128.
  ANYSHMEM_KEEP_FP8 = 1,     ///< A byte for each value, and `scale_words` words of any meaning.
  ANYSHMEM_TO_FP8 = 2,       ///< H / 128 words, each a float32 scale.
  ANYSHMEM_TO_FP8_POW2 = 3,  ///< The same, but s is raised to a power of two, and divides them.
  /// As POW2, in ceil(H / 512) words. Each byte is a scale's biased exponent, the first run's in
  /// the lowest byte. Spare bytes are 0.
  ANYSHMEM_TO_FP8_UE8M0 = 4
};

/// Words of 4 bytes. Word w of a row is at `row * row_stride + w * word_stride`. In an output with
/// `expert_rows`, the row counts from its expert's first, and `l * expert_stride` is added.
typedef struct {
  void* data;
  size_t row_stride;
  size_t word_stride;
  size_t expert_stride;
} anyshmem_scales;

typedef struct {
  int format;  ///< KEEP_BF16 to TO_FP8_UE8M0.
  size_t hidden;
  const void* values;      ///< [T][H].
  anyshmem_scales scales;  ///< These two are for KEEP_FP8.
  size_t scale_words;
  const int64_t* choices;  ///< [T][K] experts, or -1 for none.
  const float* weights;    ///< [T][K], for `out_weights`.
  /// Sends the tokens as an earlier dispatch with this routing did, into the same rows. It reads no
  /// choices or weights, and writes only `out_values` and `out_scales`. H and the format may
  /// differ.
  bool repeats;

  size_t capacity;  ///< The rows of `out_values`. Those that receive no token are left alone.
  /// With BY_EXPERT, local expert l begins at row l * expert_rows, and has at most that many. With
  /// 0, each expert's rows follow those of the one before. It must be 0 with BY_RANK.
  size_t expert_rows;
  void* out_values;  ///< [capacity][H].
  anyshmem_scales out_scales;

  // Each of the following may be null. G is L with BY_EXPERT, and 1 with BY_RANK.
  int32_t* out_counts;    ///< [G] rows.
  int32_t* total_counts;  ///< [G], which gains the same.
  /// [G][R]. The low half is the count of rows from that source, and the high half is the first of
  /// them: within the expert if there are `expert_rows`, and otherwise among all rows.
  int64_t* out_ranges;
  int32_t* out_tokens;  ///< [capacity]: each row's token at its source.
  /// [capacity][K], for BY_RANK: local experts, and -1 for those elsewhere and in all spare rows.
  int64_t* out_choices;
  /// [capacity][K], for BY_RANK, with 0 for experts elsewhere. It needs `sends_weights`.
  float* out_weights;
  bool sends_weights;  ///< The same on all ranks, even those that have no tokens or no rows.
  int64_t* waited_ns;  ///< [R], which gains the time for which each rank was awaited.

  /// The most that the call's kernels may use, or 0 for this PE's share. Ranks need not agree.
  int multiprocessors;
} anyshmem_dispatch_args;

/// If `pending` is null, these two queue the whole call. Otherwise they queue only its sending
/// half, after which the inputs `values`, `scales` and a dispatch's `choices` and `weights` are
/// free. The call must then fit in one round, and `*pending` is for anyshmem_experts_receive. A
/// call is refused until the last but one is received. A sending half waits for no rank, except
/// that of a combine across nodes: it waits for the others' sending halves, but not for its rows to
/// arrive.
int anyshmem_experts_dispatch(const char* call, anyshmem_experts exchange,
                              anyshmem_routing* routing, const anyshmem_dispatch_args* args,
                              uint64_t* pending, anyshmem_stream stream);

/// Each token's result is a sum in float32 that is rounded once to bfloat16. It starts with the
/// biases. With BY_EXPERT it adds weight * row by a fused multiply-add for each choice in turn.
/// With BY_RANK it adds one row from each rank: in rank order if R <= K, and otherwise in the order
/// in which the token's choices first name them. A masked rank adds nothing.
///
/// Each other node first makes such a sum of its own rows, and rounds it. That takes the place of
/// the node's first choice, or in rank order of its first rank. With masks, each rank of another
/// node does so by itself.
typedef struct {
  size_t hidden;           ///< A multiple of 8. It need not be the dispatch's.
  const void* values;      ///< bfloat16, row for row as the dispatch's `out_values`.
  size_t capacity;         ///< The rows of `values`.
  const int64_t* choices;  ///< Null, or [T][K] to be compared with what was dispatched.
  const float* weights;    ///< [T][K] for BY_EXPERT, or null for weights of 1.
  const void* biases[2];   ///< Each is null, or bfloat16 [T][H].
  void* out_values;        ///< bfloat16 [T][H].

  /// For BY_RANK, and the same on all ranks: also sums `row_weights`, [capacity][K], over the ranks
  /// into `out_weights`, [T][K].
  bool sums_weights;
  const float* row_weights;
  float* out_weights;

  int64_t* waited_ns;  ///< These two are as in a dispatch.
  int multiprocessors;
} anyshmem_combine_args;

int anyshmem_experts_combine(const char* call, anyshmem_experts exchange,
                             const anyshmem_routing* routing, const anyshmem_combine_args* args,
                             uint64_t* pending, anyshmem_stream stream);

/// Queues the receiving half of a call, once. Two pending calls may be received in either order.
int anyshmem_experts_receive(const char* call, anyshmem_experts exchange, uint64_t pending,
                             anyshmem_stream stream);

/// Counts of this rank's tokens. Each choice counts for its expert, but a token counts only
/// once for a rank or a node. Each output may be null.
typedef struct {
  int experts;
  int top_k;
  size_t tokens;
  const int64_t* choices;  ///< [T][K].
  int32_t* per_expert;     ///< [E].
  int32_t* per_rank;       ///< [R].
  int32_t* per_node;       ///< [nodes].
  bool* in_rank;           ///< [T][R].
} anyshmem_layout_args;

/// Local.
int anyshmem_experts_layout(const char* call, anyshmem_experts exchange,
                            const anyshmem_layout_args* args, anyshmem_stream stream);

/// The inputs are as anyshmem_experts_layout gives them. The outputs are in the host's memory.
typedef struct {
  int experts;
  size_t tokens;
  const int32_t* per_expert;
  const int32_t* per_rank;
  int32_t* out_per_expert;  ///< [L]: the choices that name each local expert.
  size_t out_rows;          ///< The rows that a dispatch BY_RANK will give this rank.
  size_t out_max_tokens;    ///< The largest T of any rank, for the routing.
} anyshmem_count_args;

/// Tells the host how large a dispatch's outputs must be, and so waits for the stream. A dispatch
/// does not need it: its caller may know bounds.
int anyshmem_experts_count(const char* call, anyshmem_experts exchange, anyshmem_count_args* args,
                           anyshmem_stream stream);

/// A masked rank gets no tokens from this one, is not awaited, and counts as having sent nothing.
/// It learns of that in its next call, and leaves this rank out too. Each rank has its own mask,
/// and these two are local. The first takes a rank of -1 for all, and masks only if the exchange
/// has `mask_after_s`. Unmask between a combine and the next dispatch. A rank that has missed calls
/// rejoins if all ranks unmask once the last of those calls has ended; unmasking all also gives up
/// pending calls. The second writes 1 or 0 for each rank into memory that kernels can reach.
int anyshmem_experts_set_mask(const char* call, anyshmem_experts exchange, int rank, bool masked,
                              anyshmem_stream stream);
int anyshmem_experts_get_mask(const char* call, anyshmem_experts exchange, int32_t* masked,
                              anyshmem_stream stream);

/// The bytes that this rank has moved since the exchange was made. A token with its scales counts
/// as a multiple of 128.
typedef struct {
  uint64_t stored;  ///< Into a rank of its node.
  uint64_t loaded;  ///< From a rank of its node.
  uint64_t sent;    ///< Over the network, to that rank.
} anyshmem_traffic;

/// Local. Waits for this PE's kernels, and fills the host's arrays [R]. It needs `counts_traffic`.
int anyshmem_experts_traffic(const char* call, anyshmem_experts exchange,
                             anyshmem_traffic* of_dispatch, anyshmem_traffic* of_combine);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
