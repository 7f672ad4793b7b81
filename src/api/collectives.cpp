// The collectives, for callers on a CPU.
#include "api/entry.hpp"

namespace anyshmem::detail {

void (*access_observer)(AccessKind, const void*, std::size_t) = nullptr;

int synchronize(Library /*caller*/, Call call, TeamHandle handle, Collective kind) {
  return as_caller(
      call, [&](auto group) { return synchronize(group, call, handle, kind); }, 1);
}

int copy_collective(Library /*caller*/, Call call, TeamHandle handle, CopyCollective args) {
  return as_caller(
      call, [&](auto group) { return detail::copy_collective(group, call, handle, args); }, 1);
}

void alltoallv(Library /*caller*/, Call call, TeamHandle handle, VectorArgs dest, VectorArgs source,
               std::size_t element) {
  as_caller(call, [&](auto group) { alltoallv(group, call, handle, dest, source, element); });
}

int collect(Library /*caller*/, Call call, TeamHandle handle, void* dest, const void* source,
            std::size_t count, std::size_t each) {
  return as_caller(
      call, [&](auto group) { return collect(group, call, handle, dest, source, count, each); }, 1);
}

int alltoall_strided(Library /*caller*/, Call call, TeamHandle handle, Strided blocks) {
  return as_caller(
      call, [&](auto group) { return alltoall_strided(group, call, handle, blocks); }, 1);
}

template <class T>
int reduce(Library /*caller*/, Call call, TeamHandle handle, Reduce<T> arguments) {
  return as_caller(
      call, [&](auto group) { return reduce(group, call, handle, arguments); }, 1);
}

#define ANYSHMEM_REDUCE(T) template int reduce(Library, Call, TeamHandle, Reduce<T>);

// clang-format off
ANYSHMEM_REDUCE(short) ANYSHMEM_REDUCE(int) ANYSHMEM_REDUCE(long)
ANYSHMEM_REDUCE(float) ANYSHMEM_REDUCE(double) ANYSHMEM_REDUCE(Half) ANYSHMEM_REDUCE(Bfloat16)
ANYSHMEM_REDUCE(std::int8_t) ANYSHMEM_REDUCE(std::uint8_t) ANYSHMEM_REDUCE(std::uint16_t)
ANYSHMEM_REDUCE(std::uint32_t) ANYSHMEM_REDUCE(std::uint64_t) ANYSHMEM_REDUCE(long double)
ANYSHMEM_REDUCE(float _Complex) ANYSHMEM_REDUCE(double _Complex)
// clang-format on

}  // namespace anyshmem::detail
