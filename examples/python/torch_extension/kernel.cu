// Scales a vector and hands it to the next PE, in one kernel.
#include <rocshmem/rocshmem.hpp>

#include "kernel.hpp"

using namespace rocshmem;

namespace {

__global__ void scale_and_shift(float* dest, const float* source, std::size_t size, float factor,
                                std::uint64_t* arrived) {
  __shared__ float tile[kTile];
  const std::size_t first = std::size_t{blockIdx.x} * kTile;
  const std::size_t count = size - first < kTile ? size - first : kTile;
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x)
    tile[i] = factor * source[first + i];

  const int next = (rocshmem_my_pe() + 1) % rocshmem_n_pes();
  rocshmem_float_put_signal_wg(dest + first, tile, count, arrived, count, ROCSHMEM_SIGNAL_ADD,
                               next);
}

}  // namespace

cudaError_t launch_scale_and_shift(float* dest, const float* source, std::size_t size, float factor,
                                   std::uint64_t* arrived, cudaStream_t stream) {
  if (size == 0) return cudaSuccess;
  const auto tiles = static_cast<unsigned>((size + kTile - 1) / kTile);
  scale_and_shift<<<tiles, 256, 0, stream>>>(dest, source, size, factor, arrived);
  return cudaGetLastError();
}
