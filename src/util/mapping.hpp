#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "util/descriptor.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {

inline std::byte* map_memory(void* at, std::size_t bytes, int protection, int flags, int fd = -1,
                             std::uint64_t offset = 0) {
  void* mapped = ::mmap(at, bytes, protection, flags | MAP_NORESERVE, fd, off_t(offset));
  if (mapped == MAP_FAILED && errno == EAGAIN) {
    throw Error("cannot map ", bytes, " bytes: the program locks its memory, and ulimit -l is ",
                soft_limit(RLIMIT_MEMLOCK).value_or(0) / 1024, " KiB");
  }
  check_system(mapped == MAP_FAILED ? -1 : 0, "cannot map ", bytes, " bytes");
  return static_cast<std::byte*>(mapped);
}

/// Shared memory with no name, which takes room only where it is touched.
inline Descriptor make_sparse_file(std::uint64_t bytes) {
  Descriptor file(check_system(::memfd_create("anyshmem", MFD_CLOEXEC), "memfd_create"));
  check_system(is_within_file_limit(bytes) ? ::ftruncate(file.get(), off_t(bytes)) : -1,
               "cannot size shared memory to ", bytes);
  return file;
}

struct Unmap {
  std::size_t bytes;
  void operator()(void* pages) const { ::munmap(pages, bytes); }
};

/// Owns whole pages of the address space.
template <class T = std::byte>
using Mapping = std::unique_ptr<T, Unmap>;

/// Addresses with nothing behind them. `alignment` is a power of two, and at least a page.
inline Mapping<> reserve_addresses(std::size_t bytes, std::size_t alignment) {
  std::byte* padded =
      map_memory(nullptr, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(padded) % alignment;
  if (head != 0) Unmap{head}(padded);
  Unmap{alignment - head}(padded + head + bytes);
  return {padded + head, Unmap{bytes}};
}

/// Unmaps the memory of some pages, and leaves their addresses reserved.
inline void keep_only_addresses(void* pages, std::size_t bytes) {
  map_memory(pages, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
}

/// Zeroed pages, which take memory only once touched.
template <class T = std::byte>
Mapping<T> map_zeroed(std::size_t bytes = sizeof(T)) {
  std::byte* pages =
      map_memory(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  return {reinterpret_cast<T*>(pages), Unmap{bytes}};
}

}  // namespace anyshmem::detail
