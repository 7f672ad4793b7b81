// How a report learns where the program made a call. On a CPU it reads the stack, and on a GPU
// checked code passes the place along.
#pragma once

#include <anyshmem/abi/annotations.hpp>

namespace anyshmem::detail {

/// A Site takes the place of a call's name, and adds the caller's file and line. It lies on the
/// caller's stack, so the functions that pass a name on need no further arguments.
struct Site {
  static constexpr char kMark = 1;  ///< No name begins with it.

  char mark;
  int line;
  const char* name;
  const char* file;

  /// Null for a plain name.
  ANYSHMEM_INLINE static const Site* behind(const char* name) {
    return *name == kMark ? reinterpret_cast<const Site*>(name) : nullptr;
  }
};

ANYSHMEM_INLINE const char* plain_name(const char* name) {
  const Site* site = Site::behind(name);
  return site != nullptr ? site->name : name;
}

/// This parameter comes before the file's name, so that an argument too many fails to compile.
struct NoArgument {};

/// While it lives, the compiler makes no tail call, which would hide the caller from a backtrace.
struct KeptFrame {
  KeptFrame() = default;
  KeptFrame(const KeptFrame&) = delete;
  KeptFrame& operator=(const KeptFrame&) = delete;
  ANYSHMEM_INLINE ~KeptFrame() { asm volatile(""); }
};

}  // namespace anyshmem::detail
