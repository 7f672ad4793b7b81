// The largest cooperative grids that the PEs of one GPU are told of run side by side.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.

namespace {

constexpr int kThreads = 512;

__global__ void pass_round_the_ring(int* turns, int turn) {
  int* own = turns + blockIdx.x;
  if (threadIdx.x == 0) {
    rocshmem_int_atomic_inc(own, (rocshmem_my_pe() + 1) % rocshmem_n_pes());
    rocshmem_int_wait_until(own, ROCSHMEM_CMP_GE, turn);
  }
  __syncthreads();
}

}  // namespace

int main() {
  rocshmem_init();
  int device = 0;
  int units = 0;
  int each = 0;
  if (hipGetDevice(&device) != hipSuccess ||
      hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device) != hipSuccess ||
      hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, pass_round_the_ring, kThreads, 0) !=
          hipSuccess) {
    return 1;
  }
  const int groups = units * each;
  auto* turns = static_cast<int*>(rocshmem_calloc(groups, sizeof(int)));
  for (int turn = 1; turn <= 20; ++turn) {
    void* arguments[] = {static_cast<void*>(&turns), &turn};
    if (hipLaunchCooperativeKernel(pass_round_the_ring, groups, kThreads, arguments, 0, nullptr) !=
        hipSuccess) {
      return 1;
    }
  }
  const bool passed = hipDeviceSynchronize() == hipSuccess &&
                      rocshmem_int_g(turns + groups - 1, rocshmem_my_pe()) == 20;
  rocshmem_finalize();
  return passed ? 0 : 1;
}
