// What inlined code takes from the library when it runs on a CPU: on a host thread, or in a kernel
// of the cpu device.
#pragma once

#include <anyshmem/abi/report.hpp>
#include <anyshmem/abi/trace.hpp>

namespace anyshmem::detail {

extern ANYSHMEM_EXPORT State host_state;

ANYSHMEM_EXPORT bool idle(SlowWait* wait);
ANYSHMEM_EXPORT void progress_now(const Job* job, const char* call, const ErrorRecord& problem);
ANYSHMEM_EXPORT void report_fault(const Job* job, const char* call, const ErrorRecord& problem);
ANYSHMEM_EXPORT void wake_proxy();

ANYSHMEM_EXPORT TraceEvent* begin_trace(const Job* job, const char* name, Activity activity, int pe,
                                        std::uint64_t bytes);

/// While it lives, this thread's calls are steps of one that has been counted already.
class Uncounted {
 public:
  ANYSHMEM_BOTH Uncounted();
  Uncounted(const Uncounted&) = delete;
  Uncounted& operator=(const Uncounted&) = delete;
  ANYSHMEM_BOTH ~Uncounted();
};

/// Unless it is null, it is called by each thread that touches what may be a peer's memory.
extern ANYSHMEM_EXPORT void (*access_observer)(AccessKind access, const void* at,
                                               std::size_t bytes);

}  // namespace anyshmem::detail
