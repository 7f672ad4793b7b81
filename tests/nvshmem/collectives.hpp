// The collectives of a thread and a warp, in each of their algorithms. For NVIDIA's GPUs this is
// relocatable code, as NVSHMEM's programs are, in which they are compiled in another way.
#pragma once

#include "support.hpp"

namespace test::collectives {

static __global__ void exchange_and_add(int* pieces, int* sums, const int* source, int n) {
  if (blockDim.x == 1) {
    nvshmem_int_alltoall(NVSHMEM_TEAM_WORLD, pieces, source, n);
    nvshmem_int_sum_reduce(NVSHMEM_TEAM_WORLD, sums, pieces, n);
  } else {
    nvshmemx_int_alltoall_warp(NVSHMEM_TEAM_WORLD, pieces, source, n);
    nvshmemx_int_sum_reduce_warp(NVSHMEM_TEAM_WORLD, sums, pieces, n);
  }
}

inline void follow_the_model_at_every_size() {
  for (const int n : {3, 8, 128, 1000, 1001, 4500}) {
    const Array<int> source(numbered<int>(n * pes(), me()));
    const Array<int> pieces(n * pes());
    const Array<int> sums(n);
    const std::vector<int> first = numbered<int>(n * pes(), 0);
    std::vector<int> expected_pieces;
    std::vector<int> expected_sums(n);
    for (int pe = 0; pe < pes(); ++pe) {
      const std::vector<int> theirs = numbered<int>(n * pes(), pe);
      for (int i = 0; i < n; ++i) {
        expected_pieces.push_back(theirs[me() * n + i]);
        expected_sums[i] += first[pe * n + i];
      }
    }
    // PE 0 calls with a thread, and the others with a warp.
    exchange_and_add<<<1, me() == 0 ? 1 : 32>>>(pieces.at(), sums.at(), source.at(), n);
    EXPECT(pieces.read() == expected_pieces && sums.read() == expected_sums);
  }
}

}  // namespace test::collectives
