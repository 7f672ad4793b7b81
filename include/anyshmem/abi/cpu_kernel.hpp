// What a thread of a kernel can ask of the cpu device's emulator.
//
// The threads of a work-group are fibers that share one OS thread, so a thread runs until it calls
// one of the functions below that waits or yields. Outside a kernel the caller counts as the only
// thread of the only work-group.
#pragma once

#include <anyshmem/abi/annotations.hpp>

#include <cstdint>

namespace anyshmem::detail::cpu {

ANYSHMEM_EXPORT bool in_kernel();

/// The caller's flat position in its work-group, x running fastest.
ANYSHMEM_EXPORT unsigned thread_rank();
ANYSHMEM_EXPORT unsigned group_size();

/// The work-group's flat position in its grid.
ANYSHMEM_EXPORT std::uint64_t group_rank();
ANYSHMEM_EXPORT std::uint64_t group_count();

/// How many work-groups of the running launch can be resident at once.
ANYSHMEM_EXPORT std::uint64_t resident_groups();

/// 32 or 64. The last wave of a work-group may have fewer lanes.
ANYSHMEM_EXPORT unsigned wave_size();

/// Whether a pointer leads into the calling thread's own stack. Never outside a kernel.
ANYSHMEM_EXPORT bool on_own_stack(const void* pointer);

/// Barriers over the threads of the work-group, or lanes of the wave, that have not ended.
ANYSHMEM_EXPORT void sync_group();
ANYSHMEM_EXPORT void sync_wave();

/// A wave barrier that hands every caller the value that `lane` passed.
ANYSHMEM_EXPORT std::uint64_t wave_broadcast(std::uint64_t value, unsigned lane);

enum class Scope { kWave = 0, kGroup = 1 };

/// A barrier that checks a collective call. Returns false if the fingerprints differ, or if some
/// thread of the scope has ended or waits at another barrier. It releases the callers either way.
ANYSHMEM_EXPORT bool agree(Scope scope, std::uint64_t fingerprint);

/// Lets the work-group's other threads run. It also tells pause() that a wait is over, so that the
/// next one starts by spinning again. Outside a kernel it does nothing.
ANYSHMEM_EXPORT void yield();

/// Yields from a loop that polls memory. While the whole work-group only polls, its OS thread
/// spins, then gives up the core, then sleeps. A host thread that calls this offers its core.
ANYSHMEM_EXPORT void pause();

/// Yields after a step that changed nothing, and so may be a poll. Unlike pause() it never sleeps,
/// since such a step can as well be part of real work.
ANYSHMEM_EXPORT void poll();

/// Ends the calling thread of a kernel without unwinding it. Barriers no longer wait for it.
[[noreturn]] ANYSHMEM_EXPORT void exit_thread();

}  // namespace anyshmem::detail::cpu
