// A file in which stream 0 is the calling thread's own.
#define HIP_API_PER_THREAD_DEFAULT_STREAM
#include <rocshmem/rocshmem.hpp>

#include "api/other_files.hpp"

void anyshmem::test::add_on_stream_0(std::uint64_t* signal) {
  using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.
  rocshmem_putmem_signal_on_stream(nullptr, nullptr, 0, signal, 1, ROCSHMEM_SIGNAL_ADD,
                                   rocshmem_my_pe(), nullptr);
}
