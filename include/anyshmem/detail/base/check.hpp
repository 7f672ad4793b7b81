// Checks a call's arguments, and finds its job and its team.
// A check that fails reports a fault and returns false, and the operation then does nothing.
#pragma once

#include <anyshmem/abi/arguments.hpp>
#include <anyshmem/detail/base/access.hpp>
#include <anyshmem/detail/base/side.hpp>

namespace anyshmem::detail {

ANYSHMEM_INLINE const Job* job_of(Call call) {
  const std::uint64_t record = std::uint64_t(call.context) & kRecordBits;
  if (!device::kIsGpu || state().job != nullptr || record == 0) return state().job;
  return pointer_to<Team>(record)->job;
}

ANYSHMEM_INLINE bool require(Call call, bool holds, const ErrorRecord& problem) {
  if (!kChecked || __builtin_expect(holds, 1)) return true;
  // Only the copy needs an address, so a check that passes builds no ErrorRecord in memory.
  const ErrorRecord copy{problem.cause, problem.a, problem.b, problem.c, problem.d};
  report_fault(job_of(call), call.name, copy);
  return false;
}

ANYSHMEM_INLINE bool is_allocated(const Allocations& table, std::uint64_t begin,
                                  std::uint64_t bytes) {
  for (;;) {
    const std::uint64_t version = device::load_acquire(&table.version);
    std::uint64_t low = 0;
    for (std::uint64_t high = device::load_relaxed(&table.count); low < high;) {
      const std::uint64_t middle = (low + high) / 2;
      if (device::load_relaxed(&table.live[middle].begin) <= begin) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    const std::uint64_t end = low == 0 ? 0 : device::load_acquire(&table.live[low - 1].end);
    if (begin < end && bytes <= end - begin) return true;
    // Only a refusal must be sure that no malloc or free was moving the entries.
    if (version % 2 == 0 && device::load_acquire(&table.version) == version) return false;
  }
}

ANYSHMEM_INLINE bool is_in_heap(const Allocations& table, std::uint64_t begin,
                                std::uint64_t bytes) {
  return begin >= table.heap.begin && begin < table.heap.end && bytes <= table.heap.end - begin;
}

/// Symmetric memory, of a job that is running. If only this PE touches the bytes, they
/// `may_be_local` in a job that is not strict.
ANYSHMEM_INLINE bool check_heap(Call call, const void* pointer, std::uint64_t bytes,
                                bool may_be_local = false) {
  if (!kChecked || bytes == 0) return true;
  const Job& job = *job_of(call);
  const std::uint64_t begin = address_of(pointer);
  if (__builtin_expect(is_allocated(*job.allocations, begin, bytes), 1)) return true;
  const bool is_tolerable =
      is_in_heap(*job.allocations, begin, bytes) || (may_be_local && pointer != nullptr);
  return require(call, is_tolerable && !job.strict,
                 {Cause::kBadAddress, begin, bytes, is_tolerable});
}

ANYSHMEM_INLINE bool check_word(Call call, const void* pointer, unsigned width) {
  return require(call, address_of(pointer) % width == 0,
                 {Cause::kMisaligned, address_of(pointer), width});
}

ANYSHMEM_INLINE bool check_not_null(Call call, const void* pointer, std::uint64_t bytes) {
  return require(call, pointer != nullptr || bytes == 0, {Cause::kNullPointer, bytes});
}

/// The local side of a transfer may be any memory, but where it starts in the heap it must fit.
ANYSHMEM_INLINE bool check_buffer(Call call, const void* pointer, std::uint64_t bytes) {
  if (!kChecked || bytes == 0) return true;
  const bool in_heap = is_in_heap(*job_of(call)->allocations, address_of(pointer), 1);
  return in_heap ? check_heap(call, pointer, bytes) : check_not_null(call, pointer, bytes);
}

/// The arrays of a collective that does not work in place: peers read one while we write the other.
ANYSHMEM_INLINE bool check_apart(Call call, const void* dest, std::uint64_t dest_bytes,
                                 const void* source, std::uint64_t source_bytes) {
  const std::uintptr_t to = address_of(dest);
  const std::uintptr_t from = address_of(source);
  return require(call,
                 dest_bytes == 0 || source_bytes == 0 || to + dest_bytes <= from ||
                     from + source_bytes <= to || !kChecked || !job_of(call)->strict,
                 {Cause::kOverlap, to, from});
}

template <class G>
ANYSHMEM_INLINE bool check_context(G /*group*/, Call call) {
  if (!kChecked) return true;
  if (!require(call, job_of(call) != nullptr, {Cause::kNotInitialized})) return false;
  if (call.context == Context::kDefault) return true;
  const auto handle = std::uint64_t(call.context);
  const Team* team = GroupAccess<G>::record_of(handle);
  return require(call,
                 team != nullptr && team->handle != TeamHandle::kInvalid &&
                     GroupAccess<G>::is_known(call.context),
                 {Cause::kBadContext, handle});
}

/// The local side of a transfer, as an argument for enter().
template <class G>
ANYSHMEM_INLINE std::uintptr_t buffer_of(G /*group*/, const void* pointer) {
  return kChecked && !std::is_base_of_v<Thread, G> ? device::common_address(pointer) : 0;
}

/// Opens a call: synchronizes the group, so that the call covers what all of it wrote before.
template <class G, class... Arguments>
ANYSHMEM_INLINE bool enter(G group, Call call, Arguments... arguments) {
  if constexpr (kChecked) {
    std::uint64_t fingerprint = std::uint64_t(call.context);
    ((fingerprint = (fingerprint ^ std::uint64_t(arguments)) * 0x9e3779b97f4a7c15 + 1), ...);
    return require(call, group.agrees(fingerprint), {Cause::kDivergent, kGroupCode<G>}) &&
           check_context(group, call);
  } else {
    group.sync();
    return true;
  }
}

/// Null for a handle that names no team, or one that was destroyed.
template <class G>
ANYSHMEM_INLINE Team* find_team(G /*group*/, Call call, TeamHandle handle) {
  if (device::kIsGpu && handle == TeamHandle::kWorld && state().world != nullptr) {
    return state().world;
  }
  const Job* job = job_of(call);
  if (handle == TeamHandle::kInvalid || job == nullptr) return nullptr;
  if (handle <= TeamHandle::kLastPredefined) {
    return GroupAccess<G>::record_of(address_of(job->predefined[std::uint64_t(handle) - 1]));
  }
  if ((std::uint64_t(handle) & kUnknownTeamNumber) != 0) return nullptr;
  Team* team = GroupAccess<G>::record_of(std::uint64_t(handle));
  return team != nullptr && team->handle == handle ? team : nullptr;
}

template <class G>
ANYSHMEM_INLINE Team* require_team(G group, Call call, TeamHandle handle) {
  Team* team = find_team(group, call, handle);
  const ErrorRecord problem{Cause::kBadTeam, std::uint64_t(handle)};
  if constexpr (kChecked) {
    require(call, team != nullptr, problem);
  } else if (team == nullptr && handle > TeamHandle::kLastPredefined && job_of(call) != nullptr) {
    report_in_job(*job_of(call), call.name, problem);  // Its record may be another team's by now.
  }
  return team;
}

}  // namespace anyshmem::detail
