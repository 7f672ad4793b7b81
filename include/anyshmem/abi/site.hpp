// How a report learns where the program made a call. On a CPU it reads the stack, and on a GPU
// checked code passes the place along.
#pragma once

#include <anyshmem/abi/annotations.hpp>

namespace anyshmem::detail {

/// Stands in for a call's name. It lies on the caller's stack, so that nothing that passes a name
/// on needs room for more.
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

/// Keeps a surplus argument from passing for a file's name.
struct NoArgument {};

/// While it lives, no call becomes a jump, which would take the caller off the stack.
struct KeptFrame {
  KeptFrame() = default;
  KeptFrame(const KeptFrame&) = delete;
  KeptFrame& operator=(const KeptFrame&) = delete;
  ANYSHMEM_INLINE ~KeptFrame() { asm volatile(""); }
};

}  // namespace anyshmem::detail
