// What a binding to another language needs beyond the interface.
#pragma once

#include <anyshmem/abi/entry_points.hpp>
#include <memory>
#include <string>

#pragma GCC visibility push(default)

namespace anyshmem::detail::host {

/// Slow waits of host threads call `check` now and then, and fail if it returns true.
void set_interrupt_check(bool (*check)());

/// Reports name the caller's place by `lookup`, on the calling thread: "file:line", or empty.
void set_site_lookup(std::string (*lookup)());

/// Whether last_error() speaks of the whole job, and not of one call.
bool job_has_failed();

/// What a nested init checks, for a binding that keeps the count itself. Returns 0 if the running
/// job is the one that `options` asks for.
int confirm_job(Call call, const InitOptions& options);

struct HeapLease {
  /// While it lasts, this PE's heap and its views of the peers' stay mapped, even after finalize.
  std::shared_ptr<void> memory;
  int gpu = -1;  ///< -1 on the cpu device.
  bool in_host_memory = true;
};
HeapLease lease_heap(Call call);

/// Directs this thread's GPU calls to the job's device for as long as the result lives, and leaves
/// the thread as it was. Works in a failed job too. Throws if the driver refuses.
std::shared_ptr<void> make_device_current();

/// Copies between any kinds of memory of this PE.
void copy_local(Call call, void* dest, const void* source, std::size_t bytes);

/// For a process that is ending without finalize: makes its GPU's waiting kernels end.
void stop_kernels();

}  // namespace anyshmem::detail::host

#pragma GCC visibility pop
