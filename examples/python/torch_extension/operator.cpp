// Makes the kernel torch.ops.ring.scale_and_shift. It is a file apart so that nvcc is spared
// PyTorch's headers.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "kernel.hpp"

namespace {

void scale_and_shift(const at::Tensor& dest, const at::Tensor& source, double factor,
                     const at::Tensor& arrived) {
  for (const at::Tensor& tensor : {dest, source, arrived}) {
    TORCH_CHECK(tensor.is_cuda() && tensor.is_contiguous(),
                "tensors must be contiguous, on the GPU");
  }
  TORCH_CHECK(dest.numel() == source.numel(), "dest and source must have the same size");
  TORCH_CHECK(arrived.numel() == 1, "arrived must be one element");
  C10_CUDA_CHECK(launch_scale_and_shift(
      dest.data_ptr<float>(), source.data_ptr<float>(), source.numel(), static_cast<float>(factor),
      reinterpret_cast<std::uint64_t*>(arrived.data_ptr<std::int64_t>()),
      c10::cuda::getCurrentCUDAStream()));
}

}  // namespace

TORCH_LIBRARY(ring, library) {
  library.def(
      "scale_and_shift(Tensor(a!) dest, Tensor source, float factor, Tensor(b!) arrived) -> ()",
      &scale_and_shift);
}
