// A file that knows nothing of the library, like most that hold a program's kernels.
#include "api/other_files.hpp"

namespace {
__global__ void increment(int* word) { ++*word; }
}  // namespace

void anyshmem::test::increment_unaware(int* word, hipStream_t stream) {
  hipLaunchKernelGGL(increment, 1, 1, 0, stream, word);
}
