// Kernels that the tests load after init: as a shared library, and on a GPU also as a module.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;  // NOLINT(google-build-using-namespace): as programs do.

extern "C" __global__ void greet(int* slot) {
  const int me = rocshmem_my_pe();
  rocshmem_int_p(slot, me + 1, (me + 1) % rocshmem_n_pes());
  rocshmem_quiet();
}

/// Needs nothing but what get_device_ctx gives.
extern "C" __global__ void greet_on_context(int* slot, const rocshmem_ctx_t* ctx) {
  const int me = rocshmem_ctx_my_pe(*ctx);
  rocshmem_ctx_int_p(*ctx, slot, me + 1, (me + 1) % rocshmem_ctx_n_pes(*ctx));
  rocshmem_ctx_quiet(*ctx);
}

extern "C" __attribute__((visibility("default"))) void launch_greeting(int* slot) {
  hipLaunchKernelGGL(greet, 1, 1, 0, nullptr, slot);
}
