// The C++ side of overhead.py: the same calls, made in a loop in the same process.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

namespace {

void call(int row, std::uint64_t* dest, const std::uint64_t* source, int pe) {
  switch (row) {
    case 0: return rocshmem_putmem(dest, source, sizeof *dest, pe);
    case 1: return rocshmem_putmem_on_stream(dest, source, sizeof *dest, pe, nullptr);
    case 2: return static_cast<void>(rocshmem_uint64_atomic_fetch_add(dest, 1, pe));
    default: return rocshmem_barrier_all_on_stream(nullptr);
  }
}

}  // namespace

extern "C" void repeat(int row, int times, std::uint64_t* dest, const std::uint64_t* source,
                       int pe) {
  for (int time = 0; time < times; ++time) call(row, dest, source, pe);
}
