// The group of a host thread, and the overloads through which the core's templates serve it.
#pragma once

#include <anyshmem/core/access.hpp>
#include <mutex>
#include <vector>

#include "platform/platform.hpp"
#include "trace/tallies.hpp"

namespace anyshmem::detail {

/// How host threads reach the device's memory. Each call is complete when it returns.
class HostAccess {
 public:
  HostAccess(Platform& platform, bool host_heap);
  HostAccess(const HostAccess&) = delete;
  HostAccess& operator=(const HostAccess&) = delete;
  ~HostAccess();

  // The one that exists, with the facts that every call asks for.
  static inline HostAccess* current = nullptr;
  static inline bool beside_gpu = false;
  static inline bool heap_is_host = true;

  void copy(void* to, const void* from, std::size_t bytes);
  void write(void* to, const void* from, std::size_t bytes);
  std::uint64_t atomic(std::byte* at, const Atomic& atomic);
  void zero(std::byte* at, std::size_t bytes);

 private:
  /// A thread borrows a port for one call, so that none waits for another's.
  template <class Use>
  void with_port(Use use);

  Platform& platform_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<MemoryPort>> idle_ports_;
};

struct HostThread : Thread {};

/// In place of `false`, so that a Span finds the open_span() below, which is inlined.
struct NotInKernel {};
inline NotInKernel in_kernel(HostThread /*group*/) { return {}; }
inline TraceEvent* open_span(const Job* job, const char* name, Activity activity, int pe,
                             std::uint64_t bytes, NotInKernel /*where*/) {
  return trace::note_call(job, name, activity, pe, bytes, false);
}

inline bool reaches_heap(HostThread /*group*/) { return HostAccess::heap_is_host; }
inline bool reaches_buffers(HostThread /*group*/) { return !HostAccess::beside_gpu; }

template <Source kSource>
void copy(HostThread /*group*/, void* to, const void* from, std::size_t bytes) {
  if (HostAccess::beside_gpu) {
    HostAccess::current->copy(to, from, bytes);
  } else {
    copy<kSource>(Thread{}, to, from, bytes);
  }
}

template <class Word>
Word peek(HostThread /*group*/, const Word* from) {
  if (HostAccess::heap_is_host) return device::load_acquire(from);
  Word word{};
  HostAccess::current->copy(&word, from, sizeof word);
  return word;
}

template <class Word>
Word load(HostThread group, const Word* from) {
  return peek(group, from);
}

template <class Word>
void store(HostThread /*group*/, Word* to, Word word) {
  if (HostAccess::heap_is_host) {
    device::store_relaxed(to, word);
  } else {
    HostAccess::current->write(to, &word, sizeof word);
  }
}

/// Beside a GPU even a heap in host memory needs the GPU's atomics, which a CPU's would not
/// exclude.
inline std::uint64_t apply(HostThread group, std::byte* at, const Atomic& atomic) {
  if (!HostAccess::beside_gpu) return apply(Thread{}, at, atomic);
  if (atomic.op != AtomicOp::kFetch) return HostAccess::current->atomic(at, atomic);
  return atomic.width == 4 ? peek(group, reinterpret_cast<std::uint32_t*>(at))
                           : peek(group, reinterpret_cast<std::uint64_t*>(at));
}

Team* record_of(HostThread group, std::uint64_t handle);
bool is_known(HostThread group, Context context);
Scratch scratch_of(HostThread group, const Team& team);

}  // namespace anyshmem::detail
