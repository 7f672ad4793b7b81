// What the tests need from files that are compiled in other ways.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

namespace anyshmem::test {

void add_on_stream_0(std::uint64_t* signal);
void increment_unaware(int* word, hipStream_t stream);

}  // namespace anyshmem::test
