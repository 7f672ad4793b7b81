// Lets a language with signal handlers of its own, such as Python, end a slow wait.
#pragma once

#include <atomic>

namespace anyshmem::detail {

inline std::atomic<bool (*)()> interrupt_check{nullptr};

inline bool is_interrupted() {
  const auto check = interrupt_check.load();
  return check != nullptr && check();
}

}  // namespace anyshmem::detail
