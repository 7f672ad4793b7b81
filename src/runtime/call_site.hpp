// Where in the program the library was called, for host threads and the cpu device's kernels.
#pragma once

#include <anyshmem/core/problem.hpp>
#include <atomic>
#include <string>
#include <vector>

namespace anyshmem::detail {

/// Lets an interpreter name its own "file:line" for the calling thread. Empty if it has none.
inline std::atomic<std::string (*)()> interpreter_site{nullptr};

class CallSite {
 public:
  /// Takes microseconds: it only notes the calling thread's return addresses.
  static CallSite here();

  CallSite() = default;
  /// The place that a GPU's checked code has put in its report.
  explicit CallSite(const Report& report);

  /// The end of a message: " [ring.cpp:12]". Empty unless the program has line tables, which
  /// addr2line reads. Any thread may ask.
  [[nodiscard]] std::string suffix() const;

 private:
  std::string place_;
  std::vector<void*> frames_;
};

/// Stops a debugger that is attached, while the call that has failed is still on the stack.
void stop_debugger();

}  // namespace anyshmem::detail
