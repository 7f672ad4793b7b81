// Where in the program the library was called, for host threads and the cpu device's kernels.
#pragma once

#include <anyshmem/abi/report.hpp>
#include <array>
#include <atomic>
#include <string>

namespace anyshmem::detail {

/// Lets an interpreter name its own "file:line" for the calling thread. Empty if it has none.
inline std::atomic<std::string (*)()> interpreter_site{nullptr};

class CallSite {
 public:
  /// The calling thread's return addresses, which take microseconds to note.
  struct Frames {
    static Frames here();
    /// Without optimization, the library's inline functions use up to half of these.
    std::array<void*, 48> addresses;
    int count;
  };

  static CallSite here();

  /// On the cpu device, records where one of the library's own kernels was launched, since that
  /// kernel's stack holds no frame of the program.
  static void note_launch(const Frames& frames);

  CallSite() = default;
  /// The place that a GPU's checked code has put in its report.
  explicit CallSite(const Report& report);

  /// The end of a message: " [ring.cpp:12]". Empty unless the program has line tables, which
  /// addr2line reads. Any thread may call this.
  [[nodiscard]] std::string suffix() const;

 private:
  std::string place_;
  Frames frames_{};
  Frames launch_{};
};

/// Stops a debugger that is attached, while the call that has failed is still on the stack.
void stop_debugger();

}  // namespace anyshmem::detail
