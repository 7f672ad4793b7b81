// Init and finalize.
#include <pthread.h>
#include "api/exit.hpp"
#include "util/version.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "api/entry.hpp"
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

namespace anyshmem::detail::host {
namespace {

std::mutex life_cycle;
int inits = 0;

/// A job that is still running at exit is left as it is: its threads may be in use, and the GPU's
/// runtime may be gone.
std::unique_ptr<Runtime>& owner() {
  static auto* const owner = new std::unique_ptr<Runtime>;
  return *owner;
}

/// The child of a fork has the Runtime's memory, but none of its threads, sockets or kernels.
void leave_job_to_parent() {
  if (inits == 0) return;
  inits = 0;
  static_cast<void>(owner().release());
  Runtime::current = nullptr;
  host_state = {};
  failure::set_abort_hooks({});
  is_forked_from_job = true;
}

/// If this fails, the running job goes on, unless the caller has no result in which to see the
/// failure.
int confirm(Call call, const InitOptions& options) {
  try {
    const ClosedStreamsHeld held;
    runtime().confirm(call, options);
    return 0;
  } catch (const std::exception& error) {
    if (options.returns_failure) return refuse(call, error.what());
    failure::fail_call(call.name, error);
    return 1;
  }
}

/// The paths between the PEs, and the network that their proxies use.
std::string describe_paths() {
  return runtime().topology().describe() + runtime().connections().describe();
}

void introduce(const Settings& settings) {
  const Topology& topology = runtime().topology();
  if (settings.debug) {
    failure::say(concat(topology.n_pes, topology.n_pes == 1 ? " PE, " : " PEs, ",
                        topology.node_pes.size(), " on this node; the heap may grow to ",
                        format_bytes(topology.heap_limit)));
  }
  const std::string& remark = runtime().platform().facts().remark;
  if (settings.debug && !remark.empty()) failure::say(remark);
  if (topology.my_pe != 0) return;
  static std::once_flag warned;
  std::call_once(warned, [] { std::ranges::for_each(unknown_setting_warnings(), failure::say); });
  if (settings.debug) static_cast<void>(std::fputs(describe_paths().c_str(), stderr));
  if (settings.print_version || settings.print_info) {
    std::puts(("anyshmem " + release_name(kVersion)).c_str());
  }
  if (settings.print_info) static_cast<void>(std::fputs(describe_settings().c_str(), stdout));
}

}  // namespace

int refuse(Call call, const char* why) {
  failure::refuse_call(call.name, why);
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
    Settings settings = read_settings();
    settings.host_heap = settings.host_heap || options.host_heap;
    if (settings.heap_size)
      *settings.heap_size += std::min(options.heap_beyond_cap, ~*settings.heap_size);
    calls_return = calls_return || settings.return_on_error;
    failure::set_calls_return(calls_return || options.returns_failure);

    auto runtime = std::make_unique<Runtime>(call, settings, options, node_to_notify);
    watch_exit();
    if (failure::has_failed()) failure::rethrow();
    owner() = std::move(runtime);
    inits = 1;
    introduce(settings);
  } catch (const std::exception& error) {
    if (node_to_notify != nullptr)
      node_to_notify->announce_failure(concat(call.name, ": ", error.what()));
    node_to_notify.reset();
    failure::fail_call(call.name, error);
    failure::last_error();  // Keeps the cause for this thread.
    failure::reset();
    failure::set_pe(-1);  // The rank that was asked for may be what was wrong.
  }
  failure::set_calls_return(calls_return);
  return inits == 1 ? 0 : 1;
}

void finalize(Call call) {
  if (runs_exit_handlers()) return;  // The job is over, and this thread may hold the lock.
  if (is_forked_from_job && Runtime::current == nullptr) return;
  const std::scoped_lock lock(life_cycle);
  failure::defer_to_failure();
  try {
    check_context(HostThread{}, call);
    if (--inits > 0) {
      if (!failure::has_failed() && !survival::has_lost_pe())
        synchronize(HostThread{}, call, TeamHandle::kWorld, Collective::kBarrier);
      return;
    }
    runtime().close(call);
  } catch (const std::exception& error) {
    failure::fail_call(call.name, error);
    if (inits > 0) return;
  }
  failure::defer_to_failure();
  owner().reset();
}

int make_unique_id(Call call, std::uint8_t* id) {
  if (id == nullptr) return refuse(call, "the pointer is null");
  try {
    const ClosedStreamsHeld held;
    std::ranges::copy(make_job_id(read_settings().interface), id);
    return 0;
  } catch (const std::exception& error) {
    return refuse(call, error.what());
  }
}

void* device_context(Call call) {
  return in_job(call, [] { return runtime().memory().default_context(); });
}

/// For anyshmem-info, which finds it by name. Joins a job, whose PE 0 prints its paths.
extern "C" ANYSHMEM_EXPORT int anyshmem_detail_print_paths() {
  const Call call{"anyshmem-info"};
  if (init(call, {}) != 0) return 1;
  if (runtime().topology().my_pe == 0) {
    static_cast<void>(std::fputs(describe_paths().c_str(), stdout));
  }
  finalize(call);
  return 0;
}

}  // namespace anyshmem::detail::host
