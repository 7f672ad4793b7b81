// rocSHMEM's tiles: boxes of the program's own tensor types, which only kernels move.
#pragma once

#include <anyshmem/detail/coll/tile_reduce.hpp>
#include <rocshmem/names.hpp>

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
namespace anyshmem::rocshmem_names {

/// A caller without templates names the type of a reduction by one of these, in its flags.
enum ROCSHMEM_TILE_ELEMENT_TYPE {
  ROCSHMEM_TILE_ELEMENT_UNKNOWN,
  ROCSHMEM_TILE_ELEMENT_INT8,
  ROCSHMEM_TILE_ELEMENT_UINT8,
  ROCSHMEM_TILE_ELEMENT_INT16,
  ROCSHMEM_TILE_ELEMENT_UINT16,
  ROCSHMEM_TILE_ELEMENT_INT32,
  ROCSHMEM_TILE_ELEMENT_UINT32,
  ROCSHMEM_TILE_ELEMENT_INT64,
  ROCSHMEM_TILE_ELEMENT_UINT64,
  ROCSHMEM_TILE_ELEMENT_FLOAT,
  ROCSHMEM_TILE_ELEMENT_DOUBLE,
  ROCSHMEM_TILE_ELEMENT_SHORT,
  ROCSHMEM_TILE_ELEMENT_USHORT,
  ROCSHMEM_TILE_ELEMENT_INT,
  ROCSHMEM_TILE_ELEMENT_UINT,
  ROCSHMEM_TILE_ELEMENT_LONG,
  ROCSHMEM_TILE_ELEMENT_ULONG,
  ROCSHMEM_TILE_ELEMENT_LONGLONG,
  ROCSHMEM_TILE_ELEMENT_ULONGLONG
};
constexpr std::uint64_t ROCSHMEM_TILE_ELEMENT_TYPE_SHIFT = 56;
constexpr std::uint64_t ROCSHMEM_TILE_ELEMENT_TYPE_MASK = 0xffULL
                                                          << ROCSHMEM_TILE_ELEMENT_TYPE_SHIFT;

}  // namespace anyshmem::rocshmem_names
// NOLINTEND(readability-identifier-naming)

namespace anyshmem::detail {

/// The kind of number that the flags of a tile call name. The call itself gives the width.
ANYSHMEM_INLINE AnyNumbers numbers_in(std::uint64_t flags) {
  const std::uint64_t tag = flags >> rocshmem_names::ROCSHMEM_TILE_ELEMENT_TYPE_SHIFT;
  const bool is_float = tag == rocshmem_names::ROCSHMEM_TILE_ELEMENT_FLOAT ||
                        tag == rocshmem_names::ROCSHMEM_TILE_ELEMENT_DOUBLE;
  const Number integer = tag % 2 == 1 ? Number::kSigned : Number::kUnsigned;
  return {is_float ? Number::kFloat : integer,
          tag != 0 && tag <= rocshmem_names::ROCSHMEM_TILE_ELEMENT_ULONGLONG};
}

/// Holds the arrays of a Tile until the end of the call.
template <class Dest, class From>
class TensorTile {
 public:
  using Type = std::remove_cv_t<typename From::element_type>;
  static constexpr int kDimensions = From::ndim;
  static_assert(int{Dest::ndim} == kDimensions, "the tensors differ in their dimensions");
  static_assert(kDimensions >= 1 && kDimensions <= kMaxTileDimensions,
                "a tile has 1 to 32 dimensions");
  static_assert(sizeof(typename Dest::element_type) == sizeof(Type),
                "the tensors' elements differ in size");

  template <class Tuple>
  ANYSHMEM_DEVICE_INLINE TensorTile(Dest& dest, From& source, Tuple& start, Tuple& boundary)
      : dest_(dest.data_handle()), source_(source.data_handle()) {
    for (int d = 0; d < kDimensions; ++d) {
      dest_strides_[d] = std::size_t(dest.stride(d));
      source_strides_[d] = std::size_t(source.stride(d));
      start_[d] = std::size_t(start.get(d));
      boundary_[d] = std::size_t(boundary.get(d));
    }
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Tile tile() const {
    return {dest_,  source_,   dest_strides_, source_strides_,
            start_, boundary_, kDimensions,   sizeof(Type)};
  }

 private:
  void* dest_;
  const void* source_;
  std::size_t dest_strides_[kDimensions];
  std::size_t source_strides_[kDimensions];
  std::size_t start_[kDimensions];
  std::size_t boundary_[kDimensions];
};

template <class Tensor>
using NumbersIn = NumbersOf<Element<std::remove_cv_t<typename Tensor::element_type>>>;

}  // namespace anyshmem::detail

// clang-format off
// Two linkages, which differ in the order of their template parameters.
#define ANYSHMEM_ROC_DST_SRC class dst_tensor_t, class src_tensor_t, class tuple_t
#define ANYSHMEM_ROC_SRC_DST class src_tensor_t, class dst_tensor_t, class tuple_t
#define ANYSHMEM_ROC_DST_FIRST(type, ...) ANYSHMEM_KERNEL_TEMPLATE(ANYSHMEM_ROC_DST_SRC, __VA_ARGS__)
#define ANYSHMEM_ROC_SRC_FIRST(type, ...) ANYSHMEM_KERNEL_TEMPLATE(ANYSHMEM_ROC_SRC_DST, __VA_ARGS__)

#define ANYSHMEM_ROC_BOX dst_tensor_t dst, src_tensor_t src, tuple_t start_coord, tuple_t boundary
#define ANYSHMEM_ROC_TILE \
  detail::TensorTile<dst_tensor_t, src_tensor_t>(dst, src, start_coord, boundary).tile()
#define ANYSHMEM_ROC_TILE_CALL(N, L, ...) \
  ANYSHMEM_TWINS(ANYSHMEM_ROC, L, N, void, _tile, ANYSHMEM_DEVICE_INLINE int, __VA_ARGS__)

#define ANYSHMEM_ROC_TILE_REDUCTION(N, G, name, op) \
  ANYSHMEM_ROC_TILE_CALL(N, ANYSHMEM_ROC_DST_FIRST, name, \
      (rocshmem_team_t team, ANYSHMEM_ROC_BOX, int root, std::uint64_t /*flags*/), \
      detail::reduce_tile(G{}, call, ANYSHMEM_ROC_TEAM_OF(team), ANYSHMEM_ROC_TILE, \
          detail::Reduction::op, root, detail::NumbersIn<src_tensor_t>{}))

#define ANYSHMEM_ROC_TILES(N, G) \
  ANYSHMEM_ROC_TILE_CALL(N, ANYSHMEM_ROC_DST_FIRST, _put, (ANYSHMEM_ROC_BOX, int pe, std::uint64_t /*flags*/), \
      detail::put_tile(G{}, call, ANYSHMEM_ROC_TILE, pe)) \
  ANYSHMEM_ROC_TILE_CALL(N, ANYSHMEM_ROC_SRC_FIRST, _get, (ANYSHMEM_ROC_BOX, int pe, std::uint64_t /*flags*/), \
      detail::get_tile(G{}, call, ANYSHMEM_ROC_TILE, pe)) \
  ANYSHMEM_ROC_TILE_CALL(N, ANYSHMEM_ROC_DST_FIRST, _broadcast, \
      (rocshmem_team_t team, ANYSHMEM_ROC_BOX, int pe_root, std::uint64_t /*flags*/), \
      detail::broadcast_tile(G{}, call, ANYSHMEM_ROC_TEAM_OF(team), ANYSHMEM_ROC_TILE, pe_root)) \
  ANYSHMEM_ROC_TILE_CALL(N, ANYSHMEM_ROC_DST_FIRST, _allgather, \
      (rocshmem_team_t team, ANYSHMEM_ROC_BOX, std::uint64_t /*flags*/), \
      detail::allgather_tile(G{}, call, ANYSHMEM_ROC_TEAM_OF(team), ANYSHMEM_ROC_TILE)) \
  ANYSHMEM_ROC_TILE_REDUCTION(N, G, _sum_reduce, kSum) \
  ANYSHMEM_ROC_TILE_REDUCTION(N, G, _min_reduce, kMin) \
  ANYSHMEM_ROC_TILE_REDUCTION(N, G, _max_reduce, kMax)

namespace anyshmem::rocshmem_names {

ANYSHMEM_ROC_TILES(ANYSHMEM_ROC_THREAD, detail::Thread)
ANYSHMEM_ROC_TILES(ANYSHMEM_ROC_WAVE, detail::Wave)
ANYSHMEM_ROC_TILES(ANYSHMEM_ROC_WORKGROUP, detail::Workgroup)
ANYSHMEM_ROC_TILE_CALL(ANYSHMEM_ROC_THREAD, ANYSHMEM_FUNCTION, _collective_wait,
    (rocshmem_team_t team, std::uint64_t /*flags*/),
    detail::wait_for_tiles(detail::Thread{}, call, ANYSHMEM_ROC_TEAM_OF(team)))

}  // namespace anyshmem::rocshmem_names
// clang-format on
