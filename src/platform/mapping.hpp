#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace anyshmem::detail {

inline std::byte* map_memory(void* at, std::size_t bytes, int protection, int flags, int fd = -1,
                             std::uint64_t offset = 0) {
  void* mapped = ::mmap(at, bytes, protection, flags | MAP_NORESERVE, fd, off_t(offset));
  if (rlimit limit{}; mapped == MAP_FAILED && errno == ENOMEM &&
                      ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    throw Error("cannot map ", bytes, " bytes: the address space is limited to ",
                limit.rlim_cur / 1024, " KiB; raise ulimit -v, or lower ROCSHMEM_HEAP_SIZE: a PE ",
                "maps that much and 2 GiB more for each PE of its node");
  }
  check_system(mapped == MAP_FAILED ? -1 : 0, "cannot map ", bytes, " bytes");
  return static_cast<std::byte*>(mapped);
}

/// Shared memory with no name, which takes room only where it is touched.
inline Descriptor make_sparse_file(std::uint64_t bytes) {
  Descriptor file(check_system(::memfd_create("anyshmem", MFD_CLOEXEC), "memfd_create"));
  check_system(::ftruncate(file.get(), off_t(bytes)), "cannot size shared memory to ", bytes);
  return file;
}

struct Unmap {
  std::size_t bytes;
  void operator()(void* pages) const { ::munmap(pages, bytes); }
};

/// Owns whole pages of the address space.
template <class T = std::byte>
using Mapping = std::unique_ptr<T, Unmap>;

/// Zeroed pages, which take memory only once touched.
template <class T = std::byte>
Mapping<T> map_zeroed(std::size_t bytes = sizeof(T)) {
  std::byte* pages =
      map_memory(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  return {reinterpret_cast<T*>(pages), Unmap{bytes}};
}

}  // namespace anyshmem::detail
