// The group of a host thread, and how it reaches memory that may be a GPU's.
#pragma once

#include <anyshmem/detail/base/trace.hpp>
#include "backend/access_pool.hpp"
#include "diag/thread_counters.hpp"

namespace anyshmem::detail {

struct HostThread : Thread {};

template <>
struct Tracer<HostThread> {
  static TraceEvent* begin(const Job* job, const char* name, Activity activity, int pe,
                           std::uint64_t bytes) {
    return trace::note_call(job, name, activity, pe, bytes, false);
  }
};

template <>
struct GroupAccess<HostThread> {
  static bool reaches_heap() { return AccessPool::heap_is_host; }
  static bool reaches_buffers() { return !AccessPool::beside_gpu; }

  template <Source kSource>
  static void copy(HostThread /*group*/, void* to, const void* from, std::size_t bytes,
                   Completion completion = Completion::kBlocking) {
    if (!AccessPool::beside_gpu) {
      detail::copy<kSource>(Thread{}, to, from, bytes);
    } else if (completion == Completion::kAtOwnQuiet) {
      AccessPool::current->start_copy(to, from, bytes);
    } else {
      AccessPool::current->copy(to, from, bytes);
    }
  }

  static void finish_copies() { AccessPool::finish_copies(); }

  template <class Word>
  static Word load_acquire(const Word* from) {
    if (AccessPool::heap_is_host) return device::load_acquire(from);
    Word word{};
    AccessPool::current->copy(&word, from, sizeof word);
    return word;
  }

  template <class Word>
  static Word load(const Word* from) {
    return load_acquire(from);
  }

  template <class Word>
  static void store(Word* to, Word word) {
    if (AccessPool::heap_is_host) {
      device::store_relaxed(to, word);
    } else {
      AccessPool::current->write(to, &word, sizeof word);
    }
  }

  /// Beside a GPU even a heap in host memory needs the GPU's atomics, which a CPU's would not
  /// exclude.
  static std::uint64_t apply(std::byte* at, const Atomic& atomic) {
    if (!AccessPool::beside_gpu) return GroupAccess<Thread>::apply(at, atomic);
    if (atomic.op != AtomicOp::kFetch) return AccessPool::current->atomic(at, atomic);
    if (atomic.width == 2) return load(reinterpret_cast<std::uint16_t*>(at));
    return atomic.width == 4 ? load(reinterpret_cast<std::uint32_t*>(at))
                             : load(reinterpret_cast<std::uint64_t*>(at));
  }

  static Scratch scratch_of(const Team& team);

  // Only entry points look handles up, so api/ defines these two, on the running job.
  static Team* record_of(std::uint64_t handle);
  static bool is_known(Context context);
};

}  // namespace anyshmem::detail
