// Every call from a program enters through these wrappers, so that no exception leaves the library.
#pragma once

#include <anyshmem/anyshmem.hpp>
#include <anyshmem/detail/typed/operations.hpp>
#include "diag/failure.hpp"
#include "runtime/runtime.hpp"
#include "util/late_binding.hpp"

namespace anyshmem::detail {

/// The running job. Entry points check that there is one.
inline Runtime& runtime() { return *Runtime::current; }

/// Completes an init that has left the GPU unbound. Returns false if that has failed the call.
[[gnu::cold]] bool bind_gpu(Call call);

/// Runs `body`. If that throws, or the job has failed, and calls return: returns `otherwise`.
template <class Body, class... Otherwise>
auto guarded(Call call, Body body, Otherwise... otherwise) -> decltype(body()) {
  try {
    if (failure::has_stopped()) failure::rethrow();
    if (is_gpu_unbound && !bind_gpu(call)) return decltype(body())(otherwise...);
    return body();
  } catch (const std::exception& error) {
    failure::fail_call(call.name, error);
    return decltype(body())(otherwise...);
  }
}

/// The same for a call that needs a job, and a live context.
template <class Body, class... Otherwise>
auto in_job(Call call, Body body, Otherwise... otherwise) {
  const auto checked = [&] {
    check_context(HostThread{}, call);
    return body();
  };
  return guarded(call, checked, otherwise...);
}

/// The TraceScope of a host call that is made of other calls.
class OuterTraceScope {
 public:
  OuterTraceScope(Call call, Activity activity, std::uint64_t bytes = 0)
      : traced_(HostThread{}, call, activity, bytes) {}

 private:
  TraceScope<HostThread> traced_;
  Uncounted steps_;
};

/// Runs `operation` on the caller's group: a thread of the cpu device's kernel, or a host thread.
template <class Operation, class... Otherwise>
auto as_caller(Call call, Operation operation, Otherwise... otherwise) {
  if (cpu::in_kernel()) return operation(Thread{});
  return guarded(
      call, [&] { return operation(HostThread{}); }, otherwise...);
}

}  // namespace anyshmem::detail
