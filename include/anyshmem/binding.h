// The host's interface for bindings to other languages, in C99. It takes bytes and type codes where
// the other interfaces take C++ types, and the values of its codes never change.
//
// `call` is the binding's own name for a call, which begins its messages. It must last as long as
// the job. `pe` numbers a PE in the world. Unless it says otherwise, a function returns a status.
#pragma once

#include <anyshmem/version.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/// The library refuses a binding that shows it another major or minor version.
#define ANYSHMEM_VERSION \
  (ANYSHMEM_VERSION_MAJOR << 16 | ANYSHMEM_VERSION_MINOR << 8 | ANYSHMEM_VERSION_PATCH)

/// The job goes on after a refused call. After its failure only queries and finalize work. If
/// another interface began the job, ANYSHMEM_ON_ERROR decides whether a failed call returns at all.
enum { ANYSHMEM_OK = 0, ANYSHMEM_REFUSED = 1, ANYSHMEM_JOB_FAILED = 2 };

/// A hipStream_t on which to queue the call. With ANYSHMEM_NO_STREAM the calling thread does the
/// work, and local memory is free for use when the call returns.
typedef uintptr_t anyshmem_stream;
#define ANYSHMEM_NO_STREAM UINTPTR_MAX

/// The teams of all PEs, of those that share memory with this one, of those on its machine, and of
/// those that have its rank in their machines.
typedef uint64_t anyshmem_team;
enum {
  ANYSHMEM_NO_TEAM = 0,
  ANYSHMEM_WORLD = 1,
  ANYSHMEM_SHARED = 2,
  ANYSHMEM_NODE = 3,
  ANYSHMEM_SAME_LOCAL_RANK = 4
};

// clang-format off
/// A dtype is DLPack's type code times 256, plus its bits. A single element travels in the low
/// bytes of a uint64_t.
enum { ANYSHMEM_I8 = 0x008, ANYSHMEM_I16 = 0x010, ANYSHMEM_I32 = 0x020, ANYSHMEM_I64 = 0x040,
       ANYSHMEM_U8 = 0x108, ANYSHMEM_U16 = 0x110, ANYSHMEM_U32 = 0x120, ANYSHMEM_U64 = 0x140,
       ANYSHMEM_F16 = 0x210, ANYSHMEM_F32 = 0x220, ANYSHMEM_F64 = 0x240, ANYSHMEM_BF16 = 0x410 };
/// The operations of signals, atomics and reductions. Each call says which ones it takes.
enum { ANYSHMEM_SET = 0, ANYSHMEM_ADD = 1, ANYSHMEM_AND = 2, ANYSHMEM_OR = 3, ANYSHMEM_XOR = 4,
       ANYSHMEM_FETCH = 5, ANYSHMEM_COMPARE_SWAP = 6, ANYSHMEM_MAX = 7, ANYSHMEM_MIN = 8,
       ANYSHMEM_MULTIPLY = 9, ANYSHMEM_AVERAGE = 10 };
enum { ANYSHMEM_EQ = 0, ANYSHMEM_NE = 1, ANYSHMEM_GT = 2, ANYSHMEM_GE = 3, ANYSHMEM_LT = 4,
       ANYSHMEM_LE = 5 };
// clang-format on
enum { ANYSHMEM_ONE = 0, ANYSHMEM_ALL = 1, ANYSHMEM_ANY = 2, ANYSHMEM_SOME = 3 };
enum {
  ANYSHMEM_BROADCAST = 0,
  ANYSHMEM_FCOLLECT = 1,
  ANYSHMEM_ALLTOALL = 2,
  ANYSHMEM_REDUCE = 3,
  ANYSHMEM_REDUCE_SCATTER = 4
};

/// Why the job has failed, or else why this thread's latest failed call did, or else null. The text
/// lasts until the thread's next failure or query. Clearing forgets a call's failure, not a job's.
const char* anyshmem_last_error(void);
void anyshmem_clear_error(void);
bool anyshmem_job_has_failed(void);

/// Slow waits of host threads call `interrupted` now and then, and fail if it returns true. Reports
/// have `site` write the calling thread's "file:line" into `text`. Either may be null.
// NOLINTNEXTLINE(modernize-redundant-void-arg): C needs it.
int anyshmem_set_hooks(const char* call, uint32_t version, bool (*interrupted)(void),
                       void (*site)(char* text, size_t capacity));

#define ANYSHMEM_UNIQUE_ID_BYTES 128

/// The PEs meet by `unique_id` if there is one, else by `mpi_comm`, else by their launcher.
typedef struct {
  uint32_t version;       ///< ANYSHMEM_VERSION, which also settles the layout of what follows.
  const void* unique_id;  ///< It needs `rank` and `size`.
  int rank;
  int size;
  const void* mpi_comm;  ///< Points at an MPI_Comm.
  bool host_heap;        ///< Keeps the heap in host memory, even on a GPU.
  bool only_confirms;    ///< Checks that the running job is this one, and needs no finalize.
} anyshmem_init_options;

/// Makes an id that one process passes to all the others. It needs no job.
int anyshmem_unique_id(const char* call, void* id);
/// These two are collective, and nest by count.
int anyshmem_init(const char* call, const anyshmem_init_options* options);
int anyshmem_finalize(const char* call);
/// Ends every PE with this exit status, and never returns.
void anyshmem_global_exit(int status);
/// Ends the GPU's waiting kernels, in a process that is about to exit without finalize.
void anyshmem_stop_kernels(void);
/// Lets the kernels of a hipModule_t or CUmodule make calls, until finalize.
int anyshmem_module_init(const char* call, void* module);
/// These print and reset this PE's counters of calls.
int anyshmem_dump_stats(const char* call);
int anyshmem_reset_stats(const char* call);

/// These two are collective. The alignment is a power of two. A size of 0 gives null.
int anyshmem_allocate(const char* call, size_t bytes, size_t alignment, bool zeroed, void** block);
int anyshmem_free(const char* call, void* block);
/// Whether the bytes lie within one allocation of the running job.
bool anyshmem_is_symmetric(const void* data, size_t bytes);
/// Gives the address here of a PE's copy, or null if loads and stores cannot reach it.
int anyshmem_peer_pointer(const char* call, const void* symmetric, int pe, void** pointer);
/// Copies between any kinds of memory of this PE.
int anyshmem_copy(const char* call, void* dest, const void* source, size_t bytes);

typedef uintptr_t anyshmem_lease;
/// Keeps this PE's heap and its views of the peers' mapped until the lease ends, even after
/// finalize. It also gives the GPU's number, which is -1 on the cpu device, and the heap's place.
int anyshmem_lease_heap(const char* call, anyshmem_lease* lease, int* gpu, bool* in_host_memory);
/// Directs this thread's GPU calls to the job's GPU until the thread ends the lease. Unlike
/// hipSetDevice, that leaves no context on another GPU. It also works in a failed job, or in none.
int anyshmem_lease_gpu(const char* call, anyshmem_lease* lease);
/// A lease of 0 holds nothing.
void anyshmem_end_lease(anyshmem_lease lease);

typedef struct {
  uint64_t* address;  ///< Symmetric.
  uint64_t value;
  int op;  ///< SET or ADD.
} anyshmem_signal;

/// Copies to the PE's `dest`, and then updates its signal unless that is null. `bytes` may be 0.
int anyshmem_put(const char* call, void* dest, const void* source, size_t bytes,
                 const anyshmem_signal* signal, int pe, anyshmem_stream stream);
int anyshmem_get(const char* call, void* dest, const void* source, size_t bytes, int pe,
                 anyshmem_stream stream);
/// Does SET, FETCH, ADD or COMPARE_SWAP on a type of 32 or 64 bits, or AND, OR or XOR on such an
/// integer. Unless `old` is null it gets the old element: by the GPU on a stream, else by the host.
int anyshmem_atomic(const char* call, int op, int dtype, void* target, uint64_t value,
                    uint64_t expected, void* old, int pe, anyshmem_stream stream);
/// A fence orders earlier puts, atomics and signals before later ones at each PE. A quiet completes
/// them.
int anyshmem_fence(const char* call, anyshmem_stream stream);
int anyshmem_quiet(const char* call, anyshmem_stream stream);

typedef struct {
  int quorum;             ///< ONE, ALL, ANY or SOME. ONE needs no `count`, `ignored` or `indices`.
  int dtype;              ///< Any but the floats of 16 bits.
  const void* variables;  ///< Symmetric.
  int comparison;         ///< EQ to LE, with a variable on the left and `value` on the right.
  uint64_t value;
  size_t count;
  const int* ignored;  ///< Null, or nonzero for each variable to leave out.
  size_t* indices;     ///< SOME lists here the variables that compare as asked.
} anyshmem_condition;

/// Waits until the condition holds or, unless `blocks`, tests it once. ANY gives an index or
/// UINT64_MAX, SOME the number of indices, a wait for ONE the element that it saw, and the rest 1
/// or 0. `result` may be null. A stream can only wait for ONE of U64, and gives no result.
int anyshmem_wait(const char* call, const anyshmem_condition* condition, bool blocks,
                  uint64_t* result, anyshmem_stream stream);

/// These three return their answer, or -1 if there is none. For the world, the first two also
/// answer before init, with what the launcher says.
int anyshmem_my_pe(const char* call, anyshmem_team team);
int anyshmem_n_pes(const char* call, anyshmem_team team);
int anyshmem_translate_pe(const char* call, anyshmem_team from, int rank, anyshmem_team to);

/// The rest are collective. Without a stream, their arrays must be symmetric. A split gives NO_TEAM
/// to non-members.
int anyshmem_split_team(const char* call, anyshmem_team parent, int start, int stride, int size,
                        anyshmem_team* team);
/// Makes a team of `pes`, in that order, which only they call. `allgather` must put the `bytes` at
/// each member's `ours` into every member's `all`, in that order, or return false.
int anyshmem_join_team(const char* call, const int* pes, size_t count,
                       bool (*allgather)(void* context, const void* ours, void* all, size_t bytes),
                       void* context, anyshmem_team* team);
int anyshmem_destroy_team(const char* call, anyshmem_team team);
/// Completes this PE's earlier operations, and waits for the team.
int anyshmem_barrier(const char* call, anyshmem_team team, anyshmem_stream stream);
/// A BROADCAST from `root`, or with a root of 0 an FCOLLECT or ALLTOALL. Each sender passes `bytes`
/// to each receiver.
int anyshmem_exchange(const char* call, anyshmem_team team, int kind, void* dest,
                      const void* source, size_t bytes, int root, anyshmem_stream stream);
/// An alltoall by the calling thread, with a count and an offset for each member, in elements.
int anyshmem_alltoallv(const char* call, anyshmem_team team, void* dest, const size_t* dest_counts,
                       const size_t* dest_offsets, const void* source, const size_t* source_counts,
                       const size_t* source_offsets, size_t element_bytes);
/// Does AND, OR or XOR on I16, I32 or I64, or ADD, MAX, MIN or MULTIPLY on those or floats.
/// `dest` has `count` elements. If it `scatters`, member i gets part i of the combined sources.
int anyshmem_reduce(const char* call, anyshmem_team team, int op, int dtype, bool scatters,
                    void* dest, const void* source, size_t count, anyshmem_stream stream);

/// Gives a team its channels, and waits for its members' hosts. The calls below do that themselves
/// when they first need to. From then on they use at most so many `multiprocessors`, and fail after
/// waiting for `timeout_s`. For either, 0 leaves the choice to the library and its settings.
int anyshmem_prepare_team(const char* call, anyshmem_team team, int multiprocessors,
                          double timeout_s);

/// A collective on any memory that kernels can reach.
typedef struct {
  int kind;   ///< BROADCAST to REDUCE_SCATTER.
  int dtype;  ///< A reduction takes those above, and the others any that has whole bytes.
  void* dest;
  const void* source;
  size_t count;  ///< The elements of each member's part, or of a broadcast's or reduce's `dest`.
  int op;        ///< ADD, AVERAGE, MAX, MIN or MULTIPLY, and on integers AND, OR or XOR.
  int root;
  bool prepares;  ///< Takes the team's channels even where the call could do without.
} anyshmem_collective_args;

/// Whether the call would take the team's channels, which only a stream can.
bool anyshmem_needs_stream(anyshmem_team team, const anyshmem_collective_args* args);
int anyshmem_collective(const char* call, anyshmem_team team, const anyshmem_collective_args* args,
                        anyshmem_stream stream);

/// An array of rows, in which the members' parts follow each other.
typedef struct {
  void* data;
  size_t capacity;  ///< In rows.
  int64_t* counts;  ///< The rows of each member's part, in memory that kernels can reach.
} anyshmem_rows;

/// An alltoallv whose counts the host never reads. It writes the counts of `dest`, or if it
/// `checks`, compares them with what the members send. A row has `row_elements` of the dtype.
int anyshmem_alltoall_rows(const char* call, anyshmem_team team, const anyshmem_rows* dest,
                           const anyshmem_rows* source, int dtype, size_t row_elements, bool checks,
                           anyshmem_stream stream);

/// Matrices of F16, BF16 or F32. They start at multiples of 16 bytes, and so do their rows.
typedef struct {
  int dtype;
  void* dest;
  const void* source;
  void* residual;
  const void* weight;  ///< One row.
  size_t rows;
  size_t columns;
  float epsilon;
} anyshmem_norm_args;

/// Adds the sum of the members' sources to `residual`, and puts the RMSNorm of that in `dest`.
int anyshmem_reduce_rms_norm(const char* call, anyshmem_team team, const anyshmem_norm_args* args,
                             anyshmem_stream stream);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
