// A program whose __shared__ arrays, taken together, are larger than a thread's usual stack.
#include <rocshmem/rocshmem.hpp>
#include <thread>

namespace {

constexpr int kCells = 12 << 10;

/// Stands for the arrays of 256 other kernels.
__global__ void never_launched(int* out) {
  __shared__ int cells[256 * kCells];
  *out = cells[threadIdx.x];
}

__global__ void count_groups(int* out) {
  __shared__ int cells[kCells];
  cells[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) rocshmem::rocshmem_int_atomic_add(out, cells[1], 0);
}

}  // namespace

int main(int argc, char** /*argv*/) {
  rocshmem::rocshmem_init();
  int* count = static_cast<int*>(rocshmem::rocshmem_calloc(1, sizeof(int)));
  std::thread([&] {
    hipLaunchKernelGGL(argc > 1 ? never_launched : count_groups, 4, 2, 0, nullptr, count);
  }).join();
  if (hipDeviceSynchronize() != hipSuccess) return 2;
  rocshmem::rocshmem_barrier_all();
  const bool is_right = rocshmem::rocshmem_int_g(count, 0) == 4 * rocshmem::rocshmem_n_pes();
  rocshmem::rocshmem_finalize();
  return is_right ? 0 : 3;
}
