// Init and finalize.
#include <pthread.h>
#include "api/exit.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "api/entry.hpp"
#include "api/introduction.hpp"
#include "api/services.hpp"
#include "diag/global_exit.hpp"
#include "diag/survival.hpp"
#include "util/descriptor.hpp"
#include "util/fork.hpp"

namespace anyshmem {

using detail::Runtime;

const char* last_error() {
  if (Runtime::current != nullptr) detail::runtime().monitor().check_kernels();
  detail::failure::defer_to_failure();
  return detail::failure::last_error();
}

void clear_error() { detail::failure::clear_error(); }

void module_init(void* module) {
  detail::in_job({"anyshmem::module_init"}, [&] { detail::runtime().modules().prepare(module); });
}

}  // namespace anyshmem

namespace anyshmem::detail {
namespace {

std::mutex life_cycle;
int inits = 0;

/// A job that is still running at exit is left as it is: its threads may be in use, and the GPU's
/// runtime may be gone.
struct Owner {
  std::unique_ptr<Meeting> meeting;  ///< Only while the GPU is unbound.
  std::unique_ptr<Runtime> runtime;
};
Owner& owner() {
  static auto* const owner = new Owner;
  return *owner;
}

/// The child of a fork has the Runtime's memory, but none of its threads, sockets or kernels.
void leave_job_to_parent() {
  if (inits == 0) return;
  inits = 0;
  static_cast<void>(owner().meeting.release());
  static_cast<void>(owner().runtime.release());
  Meeting::current = nullptr;
  Runtime::current = nullptr;
  is_gpu_unbound = false;
  host_state = {};
  failure::set_abort_hooks({});
  is_forked_from_job = true;
}

Settings settings_for(const host::InitOptions& options) {
  Settings settings = options.as_nvshmem ? read_nvshmem_settings() : read_settings();
  settings.host_heap = settings.host_heap || options.host_heap;
  if (settings.heap_size)
    *settings.heap_size += std::min(options.heap_beyond_cap, ~*settings.heap_size);
  if (options.gpu >= 0) settings.gpu = options.gpu;
  if (options.binds_at_once || options.gpu >= 0) settings.binds_late = false;
  return settings;
}

void start_runtime(std::unique_ptr<Meeting> meeting) {
  auto runtime = std::make_unique<Runtime>(std::move(meeting));
  watch_exit();
  if (failure::has_failed()) failure::rethrow();
  owner().runtime = std::move(runtime);
  introduce();
}

/// Leaves the process with no job, if it is to go on at all.
void fail_start(Call call, const std::exception& error, std::shared_ptr<Node> node_to_notify) {
  if (node_to_notify != nullptr)
    node_to_notify->announce_failure(concat(call.name, ": ", error.what()));
  node_to_notify.reset();
  failure::fail_call(call.name, error);
  failure::last_error();  // Keeps the cause for this thread.
  failure::reset();
  failure::set_pe(-1);  // The rank that was asked for may be what was wrong.
}

/// Ends the time without a GPU, and returns whether there is a Runtime then. If no PE `binds`, the
/// job is over.
bool settle_binding(Call call, bool binds) {
  failure::defer_to_failure();
  std::shared_ptr<Node> node_to_notify = owner().meeting->membership().node_to_notify();
  try {
    std::unique_ptr<Meeting> meeting = std::move(owner().meeting);
    if (failure::has_failed()) failure::rethrow();
    if (meeting->reconvene(call, binds)) {
      start_runtime(std::move(meeting));
    } else {
      meeting->close();
    }
  } catch (const std::exception& error) {
    fail_start(call, error, std::move(node_to_notify));
  }
  is_gpu_unbound = false;
  if (owner().runtime == nullptr) inits = 0;
  return inits > 0;
}

/// If this fails, the running job goes on, unless the caller has no result in which to see the
/// failure.
int confirm(Call call, const host::InitOptions& options) {
  try {
    const ClosedStreamsHeld held;
    Meeting::current->confirm(call, options);
    const bool binds = is_gpu_unbound && (!settings_for(options).binds_late || has_chosen_gpu());
    if (binds && !settle_binding(call, true)) return 1;
    if (options.host_heap && !AccessPool::heap_is_host) {
      throw Error(
          "the job's heap is in GPU memory: call this before any other init, or set "
          "ANYSHMEM_HEAP=host");
    }
    return 0;
  } catch (const std::exception& error) {
    if (options.returns_failure) return host::refuse(call, error.what());
    failure::fail_call(call.name, error);
    return 1;
  }
}

}  // namespace

bool bind_gpu(Call call) {
  const std::scoped_lock lock(life_cycle);
  return !is_gpu_unbound || settle_binding(call, true);
}

std::optional<TeamRank> rank_while_unbound(TeamHandle team) {
  if (!is_gpu_unbound) return std::nullopt;
  const std::scoped_lock lock(life_cycle);
  return is_gpu_unbound ? owner().meeting->rank_in(team) : std::nullopt;
}

}  // namespace anyshmem::detail

namespace anyshmem::detail::host {

int refuse(Call call, const char* why) {
  failure::refuse_call(call.name, why);
  return 1;
}

int fail(Call call, const char* why) {
  failure::fail_call(call.name, Error(why));
  return 1;
}

int confirm_job(Call call, const InitOptions& options) {
  const std::scoped_lock lock(life_cycle);
  return confirm(call, options);
}

int init(Call call, const InitOptions& options) {
  const std::scoped_lock lock(life_cycle);
  if (inits > 0) {
    if (confirm(call, options) != 0) return 1;
    ++inits;
    return 0;
  }
  failure::reset();
  survival::reset();
  failure::clear_error();
  failure::set_refusals_silent(options.returns_errors);
  bool calls_return = options.returns_errors;
  std::shared_ptr<Node> node_to_notify;
  try {
    failure::set_calls_return(calls_return || options.returns_failure);
    static const int at_fork = ::pthread_atfork(nullptr, nullptr, leave_job_to_parent);
    if (at_fork != 0) throw Error("pthread_atfork has failed");
    take_place();
    require_compatible_modules();
    const Settings settings = settings_for(options);
    calls_return = calls_return || settings.return_on_error;
    failure::set_calls_return(calls_return || options.returns_failure);

    InitOptions meets = options;
    meets.starts_linked_mpi = options.starts_linked_mpi || settings.starts_linked_mpi;
    auto meeting = std::make_unique<Meeting>(call, settings, meets, node_to_notify);
    const bool is_late = meeting->membership().some_pe_binds_late();
    if (is_late && settings.binds_late) {
      meeting->wait_for_gpu();
      watch_exit();
      owner().meeting = std::move(meeting);
      is_gpu_unbound = true;
    } else {
      if (is_late) meeting->reconvene(call, true);
      start_runtime(std::move(meeting));
    }
    inits = 1;
  } catch (const std::exception& error) {
    fail_start(call, error, std::move(node_to_notify));
  }
  failure::set_calls_return(calls_return);
  return inits == 1 ? 0 : 1;
}

void finalize(Call call) {
  if (runs_exit_handlers()) return;  // The job is over, and this thread may hold the lock.
  if (is_forked_from_job && Meeting::current == nullptr) return;
  const std::scoped_lock lock(life_cycle);
  failure::defer_to_failure();
  if (is_gpu_unbound && inits > 1) return void(--inits);
  if (is_gpu_unbound && !settle_binding(call, false)) return;
  try {
    check_context(HostThread{}, call);
    if (--inits > 0) {
      if (failure::has_failed()) return;
      runtime().if_all_pes_come(
          [&] { synchronize(HostThread{}, call, TeamHandle::kWorld, Collective::kBarrier); });
      return;
    }
    runtime().close(call);
  } catch (const std::exception& error) {
    failure::fail_call(call.name, error);
    if (inits > 0) return;
  }
  failure::defer_to_failure();
  owner().runtime.reset();
}

int make_unique_id(Call call, std::uint8_t* id, const InitOptions& options) {
  if (id == nullptr) return refuse(call, "the pointer is null");
  try {
    const ClosedStreamsHeld held;
    std::ranges::copy(make_job_id(settings_for(options).interface), id);
    return 0;
  } catch (const std::exception& error) {
    return refuse(call, error.what());
  }
}

int make_unique_id(Call call, std::uint8_t* id) { return make_unique_id(call, id, {}); }

void* device_context(Call call) {
  return in_job(call, [] { return runtime().memory().default_context(); });
}

/// For anyshmem-info, which finds it by name. Joins a job, whose PE 0 prints its paths.
extern "C" ANYSHMEM_EXPORT int anyshmem_detail_print_paths() {
  const Call call{"anyshmem-info"};
  if (init(call, {.binds_at_once = true}) != 0) return 1;
  if (runtime().topology().my_pe == 0) {
    static_cast<void>(std::fputs(describe_paths().c_str(), stdout));
  }
  finalize(call);
  return 0;
}

}  // namespace anyshmem::detail::host
