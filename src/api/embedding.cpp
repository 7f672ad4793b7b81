#include <anyshmem/embedding.hpp>

#include "api/entry.hpp"
#include "diag/call_site.hpp"
#include "util/interrupt.hpp"

namespace anyshmem::detail::host {

void set_interrupt_check(bool (*check)()) { interrupt_check = check; }

void set_site_lookup(std::string (*lookup)()) { interpreter_site = lookup; }

bool job_has_failed() { return failure::has_failed(); }

HeapLease lease_heap(Call call) {
  return in_job(call, [] {
    return HeapLease{runtime().keep_window(), runtime().platform().facts().ordinal,
                     AccessPool::heap_is_host};
  });
}

std::shared_ptr<void> make_device_current() {
  return Runtime::current != nullptr ? runtime().platform().make_current() : nullptr;
}

void copy_local(Call call, void* dest, const void* source, std::size_t bytes) {
  in_job(call, [&] { AccessPool::current->copy(dest, source, bytes); });
}

void stop_kernels() {
  if (Runtime::current == nullptr) return;
  runtime().monitor().stop_kernels();
  failure::wind_down();
}

}  // namespace anyshmem::detail::host
