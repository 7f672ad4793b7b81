// Flushing the program's output when the process is about to end.
#pragma once

#include <stdio_ext.h>

#include <cstdio>

namespace anyshmem::detail {

/// Flushes every stream of C as exit() does, and leaves them open. Errors are ignored. It can block
/// behind a thread that reads a stream other than stdin, so stdout goes first.
inline void flush_c_streams() {
  // A thread that reads stdin holds its lock. fflush(nullptr) waits for that, and since glibc 2.38
  // so do fcloseall() and exit().
  ::__fsetlocking(stdin, FSETLOCKING_BYCALLER);
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(::fcloseall());  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace anyshmem::detail
