#include "api/openshmem/lifecycle.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "api/entry.hpp"
#include "api/openshmem/collectives.hpp"
#include "api/openshmem/extension.hpp"
#include "api/openshmem/handles.hpp"

namespace anyshmem::detail::openshmem {

void fail(Call call, const ErrorRecord& problem) {
  guarded(call, [&] { report_fault(state().job, call.name, problem); });
}

int start_up(Call call, bool returns_failure) {
  static std::mutex starting;  // A second thread must not return before the variables have moved.
  const std::scoped_lock lock(starting);
  const bool is_fresh = state().job == nullptr;
  host::InitOptions options;
  options.returns_failure = returns_failure;
  options.host_heap = true;
  options.binds_at_once = true;
  options.heap_beyond_cap = mirror_bytes();
  if (host::init(call, options) != 0) return 1;
  const auto share_statics = [&] {
    std::optional<Statics>& statics = Extension::get().statics;
    if (statics || runtime().membership().first_with_other_executable()) return 0;
    const Uncounted part_of_init;
    statics.emplace(call, is_fresh);
    // Nobody may write to a peer's variables before that peer has moved them.
    return sync_team(call, TeamHandle::kWorld);
  };
  const int result = in_job(call, share_statics, 1);
  if (result != 0) host::finalize(call);
  return result;
}

int start_up_threads(Call call, int requested, int* provided) {
  if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
    return host::refuse(call, concat("unknown thread level ", requested).c_str());
  }
  if (provided != nullptr) *provided = SHMEM_THREAD_MULTIPLE;
  return start_up(call, true);
}

void start_until_exit(Call call) {
  static pid_t started_by = 0;
  if (started_by != 0 || start_up(call, false) != 0) return;
  started_by = ::getpid();
  // A PE that exits with an error must not wait for the others.
  const auto finalize = [](int status, void* /*unused*/) {
    if (status == 0 && ::getpid() == started_by && state().job != nullptr) host::finalize({"exit"});
  };
  guarded(call, [&] {
    if (::on_exit(finalize, nullptr) != 0) throw Error("on_exit has failed");
  });
}

void give_name(Call call, char* name) {
  constexpr std::size_t kBytes = sizeof SHMEM_VENDOR_STRING;
  if (check_pointer(call, name, kBytes)) std::memcpy(name, SHMEM_VENDOR_STRING, kBytes);
}

bool is_pe(int pe) { return pe >= 0 && pe < state().n_pes; }

bool runs_our_executable(int pe) {
  return is_pe(pe) && runtime().membership().shares_executable(pe);
}

bool is_symmetric(const void* address) {
  const Job* job = state().job;
  return job != nullptr && is_allocated(*job->allocations, address_of(in_heap(address)), 1);
}

void* pointer_in(Call call, TeamHandle team, const void* symmetric, int pe) {
  return in_job(call, [&]() -> void* {
    pe = translate_pe(Library{}, call, team, pe, TeamHandle::kWorld);
    if (pe < 0 || !is_symmetric(symmetric)) return nullptr;
    if (pe == state().my_pe) return const_cast<void*>(symmetric);
    return peer_pointer(Library{}, call, in_heap(symmetric), pe);
  });
}

}  // namespace anyshmem::detail::openshmem
