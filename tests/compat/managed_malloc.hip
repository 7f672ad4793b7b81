// The host reads and writes what hipMalloc returns, as it may on AMD's GPUs.
#define ANYSHMEM_MANAGED_MALLOC
#include <hip/hip_runtime.h>

__global__ void add_to(int* sum, const int* term) { *sum += *term; }

int main() {
  int* sum = nullptr;
  void* term = nullptr;
  char* nothing = nullptr;
  if (hipMalloc(&sum, sizeof(int)) != hipSuccess || hipMalloc(&nothing, 0) != hipSuccess ||
      hipExtMallocWithFlags(&term, sizeof(int), hipDeviceMallocFinegrained) != hipSuccess) {
    return 1;
  }
  *sum = 40;
  *static_cast<int*>(term) = 2;
  add_to<<<1, 1>>>(sum, static_cast<int*>(term));
  if (hipDeviceSynchronize() != hipSuccess || *sum != 42) return 2;
  return hipFree(sum) == hipSuccess && hipFree(term) == hipSuccess ? 0 : 3;
}
