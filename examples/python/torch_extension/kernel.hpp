#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

/// The elements that one work-group sends.
inline constexpr std::size_t kTile = 2048;

/// Writes `factor * source` to the next PE's `dest`, and adds `size` to its `arrived`.
cudaError_t launch_scale_and_shift(float* dest, const float* source, std::size_t size, float factor,
                                   std::uint64_t* arrived, cudaStream_t stream);
