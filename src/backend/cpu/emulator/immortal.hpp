#pragma once

#include <pthread.h>

namespace anyshmem::detail::cpu {

/// The process's one T. It is never destroyed, so kernels may still be running at exit and static
/// destructors may still call HIP. A forked child, which has none of the threads, gets a new one.
template <class T>
T& immortal() {
  static T* instance = [] {
    ::pthread_atfork(nullptr, nullptr, [] { instance = new T; });
    return new T;
  }();
  return *instance;
}

}  // namespace anyshmem::detail::cpu
