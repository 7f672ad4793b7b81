// The calls that run in the shared library. The overloads on Library run the same templates as
// kernels do, for a group that can reach a GPU's memory. The templates here exist for the types of
// the type table.
#pragma once

#include <anyshmem/abi/collectives.hpp>
#include <anyshmem/abi/command.hpp>
#include <anyshmem/abi/handles.hpp>

#pragma GCC visibility push(default)

namespace anyshmem::detail {

/// In place of a group, it selects the overloads below, which run in the shared library.
struct Library {};

void put(Library, Call call, void* dest, const void* source, std::size_t bytes, int pe,
         Completion completion);
void get(Library, Call call, void* dest, const void* source, std::size_t bytes, int pe,
         Completion completion);
void put_signal(Library, Call call, void* dest, const void* source, std::size_t bytes,
                Signal signal, int pe, Completion completion);
void put_strided(Library, Call call, Strided blocks, int pe);
void get_strided(Library, Call call, Strided blocks, int pe);
template <class Word>
ANYSHMEM_EXPORT void put_word(Library, Call call, Word* dest, Word word, int pe);
template <class Word>
ANYSHMEM_EXPORT Word get_word(Library, Call call, const Word* source, int pe);
std::uint64_t atomic(Library, Call call, const void* symmetric, const Atomic& operation, int pe);
void fence(Library, Call call);
void quiet(Library, Call call);
void order_pes(Library, Call call, Opcode opcode, const int* pes, std::size_t count);
void* peer_pointer(Library, Call call, const void* symmetric, int pe);

template <class T>
ANYSHMEM_EXPORT T wait_until(Library, Call call, const T* variable, int comparison, T wanted);
template <class T>
ANYSHMEM_EXPORT int test(Library, Call call, const T* variable, int comparison, T wanted);
template <class T>
ANYSHMEM_EXPORT std::size_t await(Library, Call call, WaitMode mode, Quorum quorum,
                                  const Condition<T>& condition);
std::uint64_t signal_fetch(Library, Call call, const std::uint64_t* signal);

int synchronize(Library, Call call, TeamHandle handle, Collective kind);
int copy_collective(Library, Call call, TeamHandle handle, CopyCollective args);
void alltoallv(Library, Call call, TeamHandle handle, VectorArgs dest, VectorArgs source,
               std::size_t element);
int collect(Library, Call call, TeamHandle handle, void* dest, const void* source,
            std::size_t count, std::size_t each);
int alltoall_strided(Library, Call call, TeamHandle handle, Strided blocks);
template <class T>
ANYSHMEM_EXPORT int reduce(Library, Call call, TeamHandle handle, Reduce<T> reduce);

/// For the default context this also works before init.
TeamRank rank_in_context(Library, Call call);
TeamRank rank_in_team(Library, Call call, TeamHandle handle);
int translate_pe(Library, Call call, TeamHandle from, int pe, TeamHandle to);
/// The handle of the team whose record for kernels lies at this address, or kInvalid.
TeamHandle team_at(Library, std::uintptr_t record);

/// The calls that only a host thread can make. Those that return int give 0 for success.
namespace host {

inline constexpr std::size_t kUniqueIdBytes = 128;

/// How the PEs find each other: by `id` if there is one, else by `mpi_comm`, else by the launcher.
struct InitOptions {
  const std::uint8_t* id = nullptr;
  int rank = 0;
  int size = 0;
  const void* mpi_comm = nullptr;   ///< Points at an MPI_Comm.
  bool returns_failure = false;     ///< Whether the caller has a result in which to report one.
  bool returns_errors = false;      ///< As if ANYSHMEM_ON_ERROR were return, but silently.
  bool host_heap = false;           ///< As if ANYSHMEM_HEAP were host.
  bool starts_linked_mpi = false;   ///< Whether to start the program's MPI even for one process.
  std::size_t heap_beyond_cap = 0;  ///< Room that the cap on the heap does not count.
  bool as_nvshmem = false;          ///< Whether NVSHMEM's settings and defaults apply.
  bool binds_at_once = false;       ///< As if ANYSHMEM_BIND_GPU were init.
  int gpu = -1;                     ///< Unless it is negative, as ANYSHMEM_GPU.
};

/// Says why a call fails, and returns its result.
int refuse(Call call, const char* why);
/// The same for a call with no such result: unless calls return, it ends the job.
int fail(Call call, const char* why);

int init(Call call, const InitOptions& options);
void finalize(Call call);
int make_unique_id(Call call, std::uint8_t* id);
[[noreturn]] void global_exit(int status);

void* allocate(Call call, std::size_t count, std::size_t each, std::size_t alignment, bool zeroed);
void release(Call call, void* pointer);

int register_buffer(Call call, const void* buffer, std::size_t bytes);
int unregister_buffer(Call call, const void* buffer);
void unregister_all_buffers(Call call);
/// Maps whole allocations of hipMemCreate at a symmetric address. Null on all PEs if any cannot.
void* register_symmetric(Call call, void* memory, std::size_t bytes);
int unregister_symmetric(Call call, void* symmetric);
/// Takes a hipModule_t and a hipStream_t, of which null is the calling thread's own.
int prepare_module_on_stream(Call call, void* module, void* stream);
/// The same, but complete when it returns.
int prepare_module(Call call, void* module);
/// How many multiprocessors this PE can fill while the others on its GPU fill theirs; 0 on failure.
int own_multiprocessors(Call call);

int split_team(Call call, TeamHandle parent, int start, int stride, int size, TeamHandle* team);
/// The same, but PEs may pass different triplets, each that of its own team.
int split_per_pe(Call call, TeamHandle parent, int start, int stride, int size, TeamHandle* team);
/// Lays the parent out in rows of `width` PEs, and gives the caller's row and its column.
int split_2d(Call call, TeamHandle parent, int width, TeamHandle* row, TeamHandle* column);
/// Collective over the parent, and makes any number of disjoint teams. A member passes the parent's
/// ranks of its team, in their new order. A PE that is not among its `ranks` gets no team.
int make_team(Call call, TeamHandle parent, const int* ranks, std::size_t count, TeamHandle* team);
void destroy_team(Call call, TeamHandle team);
/// The team of an active set and its pSync, made when its members first use it.
TeamHandle active_set(Call call, int start, int log_stride, int size, const void* sync);

int create_context(Call call, TeamHandle team, Context* context);
void destroy_context(Call call);
/// A context from which a module with no State can work, and where kernels can read it.
Context world_context(Call call);
void* device_context(Call call);

void dump_stats(Call call);
void reset_stats(Call call);

// These queue their work on a hipStream_t and return.
void put_on_stream(Call call, void* dest, const void* source, std::size_t bytes,
                   const Signal* signal, int pe, void* stream);
void get_on_stream(Call call, void* dest, const void* source, std::size_t bytes, int pe,
                   void* stream);
/// Puts the low `width` bytes of `word`.
void put_word_on_stream(Call call, void* dest, std::uint64_t word, unsigned width, int pe,
                        void* stream);
void put_strided_on_stream(Call call, Strided blocks, int pe, void* stream);
void get_strided_on_stream(Call call, Strided blocks, int pe, void* stream);
void wait_on_stream(Call call, const std::uint64_t* signal, int comparison, std::uint64_t wanted,
                    void* stream);
/// Waits for all of the variables, which are integers of 16 bits or more.
template <class T>
ANYSHMEM_EXPORT void await_on_stream(Call call, const Condition<T>& condition, void* stream);
/// Complete when the stream goes on. Unless `result` is null, the old value is stored there.
void atomic_on_stream(Call call, const void* symmetric, const Atomic& operation, void* result,
                      int pe, void* stream);
void quiet_on_stream(Call call, void* stream);
int barrier_on_stream(Call call, TeamHandle team, void* stream);
int sync_on_stream(Call call, TeamHandle team, void* stream);
int copy_collective_on_stream(Call call, TeamHandle handle, CopyCollective args, void* stream);
template <class T>
ANYSHMEM_EXPORT int reduce_on_stream(Call call, TeamHandle handle, Reduce<T> reduce, void* stream);

}  // namespace host
}  // namespace anyshmem::detail

#pragma GCC visibility pop
