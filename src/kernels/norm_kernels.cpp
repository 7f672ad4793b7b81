// The second half of an all-reduce with RMSNorm. It starts while the first still runs, and has the
// residual in its registers by the time that the sums arrive.
#include <anyshmem/detail/coll/combine.hpp>

#include "kernels/channel.hpp"
#include "kernels/elements.hpp"
#include "util/rounding.hpp"

namespace anyshmem::detail::kernels {
namespace {

constexpr unsigned kNormThreads = 512;

ANYSHMEM_DEVICE_INLINE float sum_over_wave(float value) {
  ANYSHMEM_UNROLL
  for (unsigned apart = 32; apart != 0; apart /= 2) {
    if (apart < wave_lanes()) value += __shfl_xor(value, int(apart));
  }
  return value;
}

/// Two sets of sums are used in turn, so that a row takes one barrier.
ANYSHMEM_DEVICE_INLINE float sum_over_group(float value, unsigned turn) {
  __shared__ float of_waves[2][kNormThreads / 32];
  value = sum_over_wave(value);
  if (this_lane() == 0) of_waves[turn][this_wave().index] = value;
  Workgroup::sync();
  return sum_over_wave(this_lane() < this_wave().count ? of_waves[turn][this_lane()] : 0);
}

/// A work-group takes a row in batches of kUnits vectors for each thread. The last batch stays in
/// registers between the two passes, and most rows have only one.
template <class T, unsigned kUnits>
class Normalizer {
 public:
  ANYSHMEM_DEVICE_INLINE Normalizer(const Norm& norm, float per_column)
      : norm_(norm), per_column_(per_column) {}

  /// The all-reduce lets this kernel start only once all that came before it has ended.
  ANYSHMEM_DEVICE_INLINE void run(std::byte* sums, std::size_t bytes) {
    std::size_t row = std::size_t{blockIdx.x} * norm_.row_bytes;
    load(values_, norm_.residual + row, 0);
    if (kKeepsWeights) load(weights_, norm_.weight, 0);
    await_predecessor();
    let_successor_start();
    ANYSHMEM_NO_UNROLL
    for (unsigned turn = 0;; turn ^= 1) {
      normalize(sums + row, norm_.residual + row, turn);
      row += std::size_t{gridDim.x} * norm_.row_bytes;
      if (row >= bytes) return;
      load(values_, norm_.residual + row, 0);
    }
  }

 private:
  static constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
  /// Longer batches leave no registers for that.
  static constexpr bool kKeepsWeights = kUnits <= 2;
  using Batch = Vector[kUnits];

  ANYSHMEM_DEVICE_INLINE static unsigned batch_bytes() {
    return kUnits * blockDim.x * sizeof(Vector);
  }
  template <class Visit>
  ANYSHMEM_DEVICE_INLINE void for_each_unit(unsigned batch, Visit visit) const {
    ANYSHMEM_UNROLL
    for (unsigned u = 0; u < kUnits; ++u) {
      const unsigned at = batch + (u * blockDim.x + threadIdx.x) * sizeof(Vector);
      if (at < norm_.row_bytes) visit(u, at);
    }
  }
  ANYSHMEM_DEVICE_INLINE void load(Batch& held, const std::byte* row, unsigned batch) const {
    for_each_unit(batch, [&](unsigned u, unsigned at) {
      held[u] = device::load_fresh(reinterpret_cast<const Vector*>(row + at));
    });
  }

  /// It goes by whole words, or the compiler keeps each 16-bit lane in a register of its own.
  ANYSHMEM_DEVICE_INLINE static float lane_of(const Vector& unit, unsigned i) {
    const std::uint32_t word = unit.words[i * sizeof(T) / 4];
    if constexpr (std::is_same_v<T, Bfloat16>) {
      return bit_cast<float>(i % 2 == 0 ? word << 16 : word & 0xffff0000);
    } else if constexpr (std::is_same_v<T, Half>) {
      return widen(Half{std::uint16_t(word >> i % 2 * 16)});
    } else {
      return bit_cast<float>(word);
    }
  }

  /// Replaces each of the values by `of_pair(value, other)`, and stores them in `row`.
  template <class OfPair>
  ANYSHMEM_DEVICE_INLINE void update(std::byte* row, unsigned batch, const Batch& others,
                                     OfPair of_pair) {
    for_each_unit(batch, [&](unsigned u, unsigned at) {
      float results[kLanes];
      ANYSHMEM_UNROLL
      for (unsigned i = 0; i < kLanes; ++i) {
        results[i] = of_pair(lane_of(values_[u], i), lane_of(others[u], i));
      }
      store_plain(row + at, values_[u] = narrow_lanes<T, Vector>(results));
    });
  }

  ANYSHMEM_DEVICE_INLINE void normalize(std::byte* sums, std::byte* residual, unsigned turn) {
    Batch others = {};
    float squares = 0;
    unsigned batch = 0;
    ANYSHMEM_NO_UNROLL
    for (;;) {
      load(others, sums, batch);
      update(residual, batch, others, [](float old, float sum) { return old + sum; });
      for_each_unit(batch, [&](unsigned u, unsigned /*at*/) {
        ANYSHMEM_UNROLL
        for (unsigned i = 0; i < kLanes; ++i)
          squares += lane_of(values_[u], i) * lane_of(values_[u], i);
      });
      if (batch + batch_bytes() >= norm_.row_bytes) break;
      load(values_, residual, batch += batch_bytes());
    }
    if (!kKeepsWeights || batch != 0) load(weights_, norm_.weight, batch);
    const float scale = rsqrtf(sum_over_group(squares, turn) * per_column_ + norm_.epsilon);
    ANYSHMEM_NO_UNROLL
    for (;;) {
      update(sums, batch, weights_,
             [=](float value, float weight) { return value * scale * weight; });
      if (batch == 0) return;
      load(values_, residual, batch -= batch_bytes());
      load(weights_, norm_.weight, batch);
    }
  }

  const Norm& norm_;
  float per_column_;
  Batch values_ = {};
  Batch weights_ = {};
};

template <class T, unsigned kUnits>
__global__ __launch_bounds__(kNormThreads * 2 / kUnits,
                             kUnits / 2 + 1) void norm_kernel(Permit permit, std::byte* sums,
                                                              std::size_t bytes, Norm norm,
                                                              float per_column) {
  if (revocation_of(permit) != Revoked::kNothing) return;
  Normalizer<T, kUnits>(norm, per_column).run(sums, bytes);
}

}  // namespace

void normalize(const ChannelCall& call, unsigned multiprocessors, void* stream) {
  const std::size_t rows = call.bytes / call.norm.row_bytes;
  // Few rows end soonest with many threads each. With many rows, two work-groups of half the size
  // share a multiprocessor, so that one loads while the other computes. They might spread
  // beyond a cap, though.
  const bool few = rows <= multiprocessors || !call.plan.starts_early;
  const unsigned units = few ? 2 : 4;
  const std::size_t wanted = round_up(call.norm.row_bytes / sizeof(Vector), 64 * units) / units;
  const Shape shape{unsigned(std::min<std::size_t>(rows, multiprocessors * units / 2)),
                    unsigned(std::min<std::size_t>(wanted, kNormThreads * 2 / units)),
                    call.plan.starts_early};
  with_usual_float(call.operation.type, [&]<class T>(T) {
    launch(few ? norm_kernel<T, 2> : norm_kernel<T, 4>, shape, stream, call.permit, call.dest,
           call.bytes, call.norm, float(sizeof(T)) / float(call.norm.row_bytes));
  });
}

}  // namespace anyshmem::detail::kernels
