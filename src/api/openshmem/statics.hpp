// Makes the executable's global and static variables symmetric.
//
// One heap allocation mirrors the executable's image. Its writable pages are mapped in both places,
// and its constants are copied. The core sees only the mirror's addresses. A job of several
// executables has no mirror.
#pragma once

#include <anyshmem/abi/state.hpp>
#include <list>
#include <string>

#include "api/openshmem/shared_pages.hpp"

namespace anyshmem::detail::openshmem {

/// All zero while there is no mirror.
struct Mirror {
  std::uintptr_t begin;
  std::uintptr_t writable_begin;
  std::uintptr_t end;
  std::uintptr_t peer_offset;
};

extern Mirror mirror;

/// The heap's address for a variable; any other address as it is. A constant has one only for
/// reading, so that a write to it is refused.
template <class T>
T* in_heap(T* symmetric) {
  const std::uintptr_t address = address_of(symmetric);
  const std::uintptr_t begin = std::is_const_v<T> ? mirror.begin : mirror.writable_begin;
  return address - begin < mirror.end - begin ? pointer_to<T>(address + mirror.peer_offset)
                                              : symmetric;
}

/// The room that the mirror takes in the heap.
std::size_t mirror_bytes();

/// Empty unless the address is that of a variable in a job of several executables.
std::string describe_unshared(std::uintptr_t address);

/// The mirror of one job. While it lives, `mirror` describes it.
class Statics {
 public:
  /// Collective. If the heap `is_fresh` it is known to be zero, so that zero pages take no memory.
  Statics(Call call, bool is_fresh);
  Statics(const Statics&) = delete;
  Statics& operator=(const Statics&) = delete;
  ~Statics() { mirror = {}; }

 private:
  std::list<SharedPages> segments_;
};

}  // namespace anyshmem::detail::openshmem
