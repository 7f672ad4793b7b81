#pragma once

#include "util/mapping.hpp"

namespace anyshmem::detail::openshmem {

/// Copies whole pages to zeroed ones. Those that stay zero are not touched, and take no memory.
void copy_to_zeroed(std::byte* to, const std::byte* from, std::size_t bytes);

/// For as long as it lives, pages that the process is using are backed by shared memory. The
/// program cannot tell: they keep their contents, other threads' stores to them are not lost at
/// either change, and the child of a fork gets a private copy.
class SharedPages {
 public:
  /// `shared` is zeroed, maps `file` from `offset` on, and is moved to `pages`.
  SharedPages(std::byte* pages, Mapping<> shared, int file, std::uint64_t offset);
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages();

 private:
  std::byte* pages_;
};

}  // namespace anyshmem::detail::openshmem
