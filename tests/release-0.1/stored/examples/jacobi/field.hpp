// The problem that the Jacobi example solves, and its serial solution.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <utility>
#include <vector>

namespace jacobi {

/// The temperatures of a square plate, row by row. Its rim keeps its first values.
struct Field {
  int size;
  std::vector<float> cells = std::vector<float>(static_cast<std::size_t>(size) * size);

  float* row(int y) { return &cells[static_cast<std::size_t>(y) * size]; }
  [[nodiscard]] const float* row(int y) const { return &cells[static_cast<std::size_t>(y) * size]; }
};

/// No compiler can fuse or reorder these operations, so every device gives the same bits.
__host__ __device__ inline float average(float above, float below, float left, float right) {
  return 0.25F * ((above + below) + (left + right));
}

/// A hot ring and a hot disc on a plate that is warm at the top. No row is at rest, so a halo that
/// comes late or from the wrong place changes the result.
inline Field initial_field(int size) {
  Field field{size};
  const float step = 1.0F / static_cast<float>(size);
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) {
      const float u = static_cast<float>(x) * step;
      const float v = static_cast<float>(y) * step;
      const float ring = (u - 0.4F) * (u - 0.4F) + (v - 0.55F) * (v - 0.55F);
      const float disc = (u - 0.8F) * (u - 0.8F) + (v - 0.25F) * (v - 0.25F);
      const bool hot = (ring > 0.04F && ring < 0.09F) || disc < 0.01F;
      field.row(y)[x] = hot ? 1.0F : 0.05F + 0.4F * (1 - v) * (1 - v) * (1 - u);
    }
  }
  return field;
}

inline Field solve_serially(Field from, int iterations) {
  Field to = from;
  const int last = from.size - 1;
  for (int i = 0; i < iterations; ++i) {
    for (int y = 1; y < last; ++y) {
      const float* above = from.row(y - 1);
      const float* here = from.row(y);
      const float* below = from.row(y + 1);
      float* out = to.row(y);
      for (int x = 1; x < last; ++x) out[x] = average(above[x], below[x], here[x - 1], here[x + 1]);
    }
    std::swap(from, to);
  }
  return from;
}

}  // namespace jacobi
