#pragma once

#include <utility>

namespace anyshmem::detail {

/// The calling thread's one T. exit() destroys thread_local objects ahead of the program's static
/// ones, whose destructors may still call the library: those get a new T, which is never destroyed.
template <class T>
T& per_thread() {
  thread_local T* value = nullptr;
  struct Owner {
    ~Owner() { delete std::exchange(value, nullptr); }
  };
  if (value == nullptr) {
    value = new T;
    thread_local const Owner owner;
  }
  return *value;
}

/// The process's one T. It is never destroyed, since threads and calls outlive static destructors.
template <class T>
T& per_process() {
  static T* const value = new T;
  return *value;
}

}  // namespace anyshmem::detail
