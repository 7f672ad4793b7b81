// What the shared library exports. The overloads on Host run the same templates as kernels do, for
// a group that can reach a GPU's memory; the templates here exist for the interface's types.
#pragma once

#include <anyshmem/collective/alltoallv.hpp>
#include <anyshmem/collective/reduce.hpp>
#include <anyshmem/core/context.hpp>
#include <anyshmem/core/wait.hpp>

#pragma GCC visibility push(default)

namespace anyshmem {

/// With ANYSHMEM_ON_ERROR=return: why the job has failed, or else why this thread's latest failed
/// call did, or else null. The text lasts until the thread's next failure or query.
const char* last_error();

/// Forgets this thread's failed call. The failure of a job lasts until the next init.
void clear_error();

/// Prepares a hipModule_t or CUmodule, loaded at run time, for the calls that take no context. Call
/// it again after each init. Null does nothing: shared libraries prepare themselves.
void module_init(void* module = nullptr);

}  // namespace anyshmem

namespace anyshmem::detail {

void put(Host, Call call, void* dest, const void* source, std::size_t bytes, int pe,
         Completion completion);
void get(Host, Call call, void* dest, const void* source, std::size_t bytes, int pe,
         Completion completion);
void put_signal(Host, Call call, void* dest, const void* source, std::size_t bytes, Signal signal,
                int pe, Completion completion);
template <class Word>
ANYSHMEM_EXPORT void put_word(Host, Call call, Word* dest, Word word, int pe);
template <class Word>
ANYSHMEM_EXPORT Word get_word(Host, Call call, const Word* source, int pe);
std::uint64_t atomic(Host, Call call, const void* symmetric, const Atomic& operation, int pe);
void fence(Host, Call call);
void quiet(Host, Call call);
void order_pes(Host, Call call, Verb verb, const int* pes, std::size_t count);
void* peer_pointer(Host, Call call, const void* symmetric, int pe);

template <class T>
ANYSHMEM_EXPORT T wait_until(Host, Call call, const T* variable, int comparison, T wanted);
template <class T>
ANYSHMEM_EXPORT int test(Host, Call call, const T* variable, int comparison, T wanted);
template <class T>
ANYSHMEM_EXPORT std::size_t await(Host, Call call, Manner manner, Quorum quorum,
                                  const Condition<T>& condition);
std::uint64_t signal_fetch(Host, Call call, const std::uint64_t* signal);

void synchronize(Host, Call call, TeamHandle handle, Collective kind);
void spread(Host, Call call, TeamHandle handle, Spread spread);
void alltoallv(Host, Call call, TeamHandle handle, Ragged dest, Ragged source, std::size_t element);
template <class T>
ANYSHMEM_EXPORT int reduce(Host, Call call, TeamHandle handle, Reduce<T> reduce);

/// For the default context this also works before init.
Seat seat_in_context(Host, Call call);
Seat seat_in_team(Host, Call call, TeamHandle handle);
int translate_pe(Host, Call call, TeamHandle from, int pe, TeamHandle to);

/// The calls that only a host thread can make. Those that return int give 0 for success.
namespace host {

inline constexpr std::size_t kUniqueIdBytes = 128;

/// How the PEs find each other: by `id` if there is one, else by `mpi_comm`, else by the launcher.
struct Meeting {
  const std::uint8_t* id = nullptr;
  int rank = 0;
  int size = 0;
  const void* mpi_comm = nullptr;   ///< Points at an MPI_Comm.
  bool returns_failure = false;     ///< Whether the caller has a result in which to report one.
  bool returns_errors = false;      ///< As if ANYSHMEM_ON_ERROR were return, but silently.
  bool host_heap = false;           ///< As if ANYSHMEM_HEAP were host.
  std::size_t heap_beyond_cap = 0;  ///< Room that the cap on the heap does not count.
};

/// Says why a call fails, and returns its result.
int refuse(Call call, const char* why);

int init(Call call, const Meeting& meeting);
void finalize(Call call);
int make_unique_id(Call call, std::uint8_t* id);
[[noreturn]] void global_exit(int status);

void* allocate(Call call, std::size_t count, std::size_t each, std::size_t alignment, bool zeroed);
void release(Call call, void* pointer);

int split_team(Call call, TeamHandle parent, int start, int stride, int size, TeamHandle* team);
void destroy_team(Call call, TeamHandle team);
/// The team of an active set and its pSync, made when its members first use it.
TeamHandle active_set(Call call, int start, int log_stride, int size, const void* sync);

int create_context(Call call, TeamHandle team, Context* context);
void destroy_context(Call call);
void* device_context(Call call);

void dump_stats(Call call);
void reset_stats(Call call);

// These queue their work on a hipStream_t and return.
void put_on_stream(Call call, void* dest, const void* source, std::size_t bytes,
                   const Signal* signal, int pe, void* stream);
void get_on_stream(Call call, void* dest, const void* source, std::size_t bytes, int pe,
                   void* stream);
void wait_on_stream(Call call, const std::uint64_t* signal, int comparison, std::uint64_t wanted,
                    void* stream);
/// Complete when the stream goes on. Unless `result` is null, the old value is stored there.
void atomic_on_stream(Call call, const void* symmetric, const Atomic& operation, void* result,
                      int pe, void* stream);
void quiet_on_stream(Call call, void* stream);
void barrier_on_stream(Call call, TeamHandle team, void* stream);
void spread_on_stream(Call call, TeamHandle handle, Spread spread, void* stream);
template <class T>
ANYSHMEM_EXPORT int reduce_on_stream(Call call, TeamHandle handle, Reduce<T> reduce, void* stream);

}  // namespace host
}  // namespace anyshmem::detail

#pragma GCC visibility pop
