// The views that NVSHMEM's tile calls take: a pointer, a shape and strides.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <climits>
#include <type_traits>

// Programs take these tuples apart with the functions of CUDA's own standard library.
#if defined(__CUDACC__) || (defined(ANYSHMEM_DEVICE_CUDA) && __has_include(<cuda/std/tuple>))
#include <cuda/std/tuple>
#define ANYSHMEM_NV_STD ::cuda::std
#else
#include <tuple>
#define ANYSHMEM_NV_STD ::std
#endif

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
template <int v>
struct ConstInt : ANYSHMEM_NV_STD::integral_constant<int, v> {};

namespace nvshmemx {

template <class... Extents>
using shape = ANYSHMEM_NV_STD::tuple<Extents...>;
template <class... Strides>
using stride = ANYSHMEM_NV_STD::tuple<Strides...>;

template <class... Extents>
ANYSHMEM_BOTH constexpr shape<Extents...> make_shape(const Extents&... extents) {
  return {extents...};
}
template <class... Strides>
ANYSHMEM_BOTH constexpr stride<Strides...> make_stride(const Strides&... strides) {
  return {strides...};
}

template <class Shape, class Stride>
class Layout {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): programs write a layout in braces.
  ANYSHMEM_BOTH constexpr Layout(const Shape& extents = {}, const Stride& strides = {})
      : shape_(extents), stride_(strides) {}
  [[nodiscard]] ANYSHMEM_BOTH constexpr Shape shape() const { return shape_; }
  [[nodiscard]] ANYSHMEM_BOTH constexpr Stride stride() const { return stride_; }

 private:
  Shape shape_;
  Stride stride_;
};

template <class Shape, class Stride>
ANYSHMEM_BOTH constexpr Layout<Shape, Stride> make_layout(const Shape& extents,
                                                          const Stride& strides) {
  return {extents, strides};
}

template <class T, class TensorLayout>
struct Tensor {
  using value_type = T;
  using layout_type = TensorLayout;

  ANYSHMEM_BOTH constexpr Tensor(T* first, TensorLayout with) : _data(first), _layout(with) {}
  ANYSHMEM_BOTH constexpr explicit Tensor(TensorLayout with) : _data(nullptr), _layout(with) {}
  [[nodiscard]] ANYSHMEM_BOTH constexpr T* data() const { return _data; }
  [[nodiscard]] ANYSHMEM_BOTH constexpr TensorLayout layout() const { return _layout; }
  [[nodiscard]] ANYSHMEM_BOTH constexpr auto shape() const { return _layout.shape(); }
  [[nodiscard]] ANYSHMEM_BOTH constexpr auto stride() const { return _layout.stride(); }

  T* _data;
  TensorLayout _layout;
};

enum tile_coll_algo_t {
  NVLS_ONE_SHOT_PUSH_NBI,
  NVLS_ONE_SHOT_PULL_NBI,
  NVLS_TWO_SHOT_PUSH_NBI,
  NVLS_TWO_SHOT_PULL_NBI
};
enum tile_algo_t { PEER_PUSH_NBI = 0, PEER_PULL_NBI = 0, REMOTE_PUSH_NBI = 1, REMOTE_PULL_NBI = 1 };

}  // namespace nvshmemx
// NOLINTEND(readability-identifier-naming)
