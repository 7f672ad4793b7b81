// What a lane does with its piece of a job: it copies, quantizes or sums.
#pragma once

#include "kernels/experts/batch.hpp"
#include "kernels/experts/fp8.hpp"

namespace anyshmem::detail::experts {

/// Two values of bfloat16.
inline constexpr std::uint32_t kNotNumbers = 0x7fff7fff;

/// Whether what a load brings is of further use to the GPU's cache.
enum class Reuse { kLikely, kNone };

/// Peers may have written it.
template <Reuse kReuse>
ANYSHMEM_DEVICE_INLINE Vector load_vector(const std::byte* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  std::uint64_t policy;
  Vector v;
  // NOLINTNEXTLINE(bugprone-branch-clone): the check takes all asm statements for equal.
  if constexpr (kReuse == Reuse::kNone) {
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  } else {
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
  }
  asm volatile("ld.global.cg.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(v.words[0]), "=r"(v.words[1]), "=r"(v.words[2]), "=r"(v.words[3])
               : "l"(from), "l"(policy)
               : "memory");
  return v;
#else
  return device::load_fresh(reinterpret_cast<const Vector*>(from));
#endif
}

ANYSHMEM_DEVICE_INLINE void store_vector(std::byte* to, const Vector& vector) {
  store_plain(device::in_global(to), vector);
}

ANYSHMEM_INLINE std::uint32_t load_word(const std::byte* tail, std::size_t index) {
  return device::load_relaxed(reinterpret_cast<const std::uint32_t*>(tail) + index);
}

/// Copies the job's row to its other rows. The strides are those of the tails' words.
template <Reuse kReuse>
ANYSHMEM_DEVICE_INLINE void copy_piece(const Piece& piece, std::size_t from_stride,
                                       std::size_t to_stride) {
  if (piece.is_tail) {
    ANYSHMEM_NO_UNROLL
    for (unsigned at = piece.first; at < piece.end; at += 2 * kStrand) {
      const bool has_second = at + kStrand < piece.end;
      const std::uint32_t first = load_word(piece.row.tail, at * from_stride);
      const std::uint32_t second =
          has_second ? load_word(piece.row.tail, (at + kStrand) * from_stride) : 0;
      ANYSHMEM_NO_UNROLL
      for (unsigned left = piece.present; left != 0;) {
        std::byte* to = device::in_global(piece.others[Piece::take(left)].tail);
        store_plain(to + at * to_stride * 4, first);
        if (has_second) store_plain(to + (at + kStrand) * to_stride * 4, second);
      }
    }
    return;
  }
  const unsigned offset = piece.first * sizeof(Vector);
  Vector vectors[kCopyDepth]{};
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kCopyDepth; ++i) {
    if (piece.first + i * kStrand >= piece.end) continue;
    vectors[i] = load_vector<kReuse>(piece.row.values + offset + i * kStrand * sizeof(Vector));
  }
  ANYSHMEM_NO_UNROLL
  for (unsigned left = piece.present; left != 0;) {
    std::byte* to = piece.others[Piece::take(left)].values + offset;
    ANYSHMEM_UNROLL
    for (unsigned i = 0; i < kCopyDepth; ++i) {
      if (piece.first + i * kStrand >= piece.end) continue;
      store_vector(to + i * kStrand * sizeof(Vector), vectors[i]);
    }
  }
}

/// Converts the job's row once, and stores the values and scales in its other rows.
ANYSHMEM_DEVICE_INLINE void quantize_piece(const Piece& piece, int format, unsigned row_vectors) {
  Vector vectors[kQuantizeDepth]{};
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kQuantizeDepth; ++i) {
    const unsigned at = piece.first + i * kStrand;
    if (at < piece.end)
      vectors[i] = load_vector<Reuse::kLikely>(piece.row.values + at * sizeof(Vector));
  }
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kQuantizeDepth; ++i) {
    const unsigned at = piece.first + i * kStrand;
    const unsigned run = at / kRunVectors;
    // A GPU's lanes all take part in the shuffles.
    if (!device::kIsGpu && at >= piece.end) return;
    const float largest = largest_in_run(vectors[i], piece.row.values + run * kRunValues * 2);
    if (at >= piece.end) continue;
    const Scale scale = Scale::of(largest, format != ANYSHMEM_TO_FP8);
    const std::uint64_t values = quantize(vectors[i], scale.factor);
    const std::uint32_t exponent = bit_cast<std::uint32_t>(scale.stored) >> 23;
    // The lanes of the last run also clear the spare bytes of its word.
    const unsigned spare = at + kRunVectors >= row_vectors ? 3 - run % 4 : 0;
    const unsigned lane = at % kRunVectors;
    ANYSHMEM_NO_UNROLL
    for (unsigned left = piece.present; left != 0;) {
      const Row to = piece.others[Piece::take(left)];
      store_plain(device::in_global(to.values) + at * sizeof values, values);
      std::byte* scales = device::in_global(to.tail);
      if (format != ANYSHMEM_TO_FP8_UE8M0) {
        if (lane == 0) store_plain(scales + run * sizeof(float), scale.stored);
      } else if (lane <= spare) {
        scales[run + lane] = std::byte(lane == 0 ? exponent : 0);
      }
    }
  }
}

ANYSHMEM_DEVICE_INLINE void sum_tails(const Piece& piece) {
  if (piece.first >= piece.end) return;
  float sum = 0;
  ANYSHMEM_NO_UNROLL
  for (unsigned left = piece.present; left != 0;) {
    const std::byte* tail = piece.others[Piece::take(left)].tail;
    if (tail != nullptr) sum += bit_cast<float>(load_word(tail, piece.first));
  }
  store_plain(piece.row.tail + piece.first * sizeof sum, sum);
}

/// Makes the job's row the weighted sum of its other rows, taken in their order. A lane has kDepth
/// vectors of each of kRows rows in flight.
template <unsigned kRows, unsigned kDepth>
ANYSHMEM_DEVICE_INLINE void sum_piece(const Piece& piece, bool is_spoilt) {
  if (piece.first >= piece.end) return;
  const unsigned offset = piece.first * sizeof(Vector);
  float sums[kDepth][kVectorValues]{};
  ANYSHMEM_NO_UNROLL
  for (unsigned first = 0; piece.present >> first != 0; first += kRows) {
    const unsigned present = piece.present >> first;
    Vector vectors[kRows][kDepth]{};
    ANYSHMEM_UNROLL
    for (unsigned row = 0; row < kRows; ++row) {
      const std::byte* from = piece.others[first + row].values + offset;
      ANYSHMEM_UNROLL
      for (unsigned i = 0; i < kDepth; ++i) {
        if ((present >> row & 1) == 0 || piece.first + i * kStrand >= piece.end) continue;
        vectors[row][i] = load_vector<Reuse::kNone>(from + i * kStrand * sizeof(Vector));
      }
    }
    ANYSHMEM_UNROLL
    for (unsigned row = 0; row < kRows; ++row) {
      if ((present >> row & 1) == 0) continue;
      const float weight = piece.weights[first + row];
      ANYSHMEM_UNROLL
      for (unsigned i = 0; i < kDepth * kVectorValues; ++i) {
        float& sum = sums[i / kVectorValues][i % kVectorValues];
        sum = fmaf(weight, value_in(vectors[row][i / kVectorValues], i % kVectorValues), sum);
      }
    }
  }
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kDepth; ++i) {
    if (piece.first + i * kStrand >= piece.end) continue;
    Vector result;
    ANYSHMEM_UNROLL
    for (unsigned word = 0; word < 4; ++word) {
      result.words[word] =
          is_spoilt ? kNotNumbers
                    : device::floats_to_bfloats(sums[i][2 * word], sums[i][2 * word + 1]);
    }
    store_vector(piece.row.values + offset + i * kStrand * sizeof(Vector), result);
  }
}

}  // namespace anyshmem::detail::experts
