// The calls that make the program's own memory and modules known to the library.
#include "api/heap_guard.hpp"

namespace anyshmem::detail {
namespace {

/// Gives 0 if `body` succeeds. The job goes on after a refusal.
template <class Refusal = Refused, class Body>
int result_of(Call call, Body body) {
  const auto attempt = [&] {
    try {
      body();
      return 0;
    } catch (const Refusal& refusal) {
      return host::refuse(call, refusal.what());
    }
  };
  return in_job(call, attempt, 1);
}

/// The signature leaves out the arguments, since a mismatch of signatures would end the job.
Registrations::Votes votes_of_world(Call call, Collective kind) {
  Team* world = runtime().teams().world(kHostSide);
  return {[=](bool ours) { return agree(call, *world, {kind}, ours); },
          [=](std::uint64_t ours) { return are_equal(call, *world, {kind}, ours); }};
}

}  // namespace

int host::register_buffer(Call call, const void* buffer, std::size_t bytes) {
  return result_of(call, [&] { runtime().local_buffers().add(buffer, bytes); });
}

int host::unregister_buffer(Call call, const void* buffer) {
  return result_of(call, [&] { runtime().local_buffers().remove(buffer); });
}

void host::unregister_all_buffers(Call call) {
  in_job(call, [] { runtime().local_buffers().clear(); });
}

void* host::register_symmetric(Call call, void* memory, std::size_t bytes) {
  void* symmetric = nullptr;
  result_of(call, [&] {
    const HeapGuard guard(call);
    const OuterTraceScope traced(call, Activity::kHeap, bytes);
    symmetric =
        runtime().registrations().add(memory, bytes, votes_of_world(call, Collective::kRegister));
  });
  return symmetric;
}

int host::unregister_symmetric(Call call, void* symmetric) {
  return result_of(call, [&] {
    const HeapGuard guard(call);
    const OuterTraceScope traced(call, Activity::kHeap);
    quiet(HostThread{}, call);
    runtime().registrations().remove(
        symmetric, votes_of_world(call, Collective::kUnregister), [&](std::uint64_t bytes) {
          runtime().captures().revoke(symmetric, bytes, Revoked::kMemory);
        });
  });
}

int host::prepare_module_on_stream(Call call, void* module, void* stream) {
  return result_of<Error>(call, [&] { runtime().modules().prepare_on_stream(module, stream); });
}

int host::prepare_module(Call call, void* module) {
  return result_of<Error>(call, [&] { runtime().modules().prepare(module); });
}

int host::own_multiprocessors(Call call) {
  return in_job(call, [] { return runtime().topology().own_multiprocessors; });
}

}  // namespace anyshmem::detail
