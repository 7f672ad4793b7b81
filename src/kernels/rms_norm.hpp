// The second half of a fused all-reduce: a work-group adds its share of the sums to the residual,
// and normalizes it, while the share is still in the cache.
#pragma once

#include <anyshmem/detail/coll/combine.hpp>

#include "kernels/channel.hpp"

namespace anyshmem::detail::kernels {

/// A channel's share is whole rows, or else one of the equal pieces of a row.
struct NormShare {
  Team* team;
  std::byte* sums;
  std::byte* residual;
  const std::byte* weight;
  std::size_t rows;
  unsigned piece_bytes;
  unsigned row_bytes;
  unsigned channel_bytes;
  float epsilon;
};

/// Adds up one value from each of the work-groups that share a row, in their order. A word of the
/// exchange holds 1 above the value, and its reader clears it for the next kernel.
ANYSHMEM_DEVICE_INLINE float sum_over_sharers(const NormShare& share, float ours) {
  __shared__ float values[kMaxRowSharers];
  const unsigned sharers = share.row_bytes / share.piece_bytes;
  const unsigned place = unsigned(device::group_rank()) % sharers;
  auto* words = share.team->at<std::uint64_t>(share.team->directory_at);
  for (unsigned k = Workgroup::rank(); k < sharers; k += Workgroup::size()) {
    device::store_relaxed(words + (int(k - place) * int(share.channel_bytes / 8)) + place,
                          std::uint64_t{1} << 32 | bit_cast<std::uint32_t>(ours));
  }
  for (unsigned k = Workgroup::rank(); k < sharers; k += Workgroup::size()) {
    std::uint64_t word = 0;
    poll_then_wait<0>([&] { return (word = device::load_relaxed(words + k)) != 0; },
                      [&] { word = await_word(ANYSHMEM_CHANNEL_CALL, share.team, words + k, 1); });
    device::store_relaxed(words + k, std::uint64_t{0});
    values[k] = bit_cast<float>(std::uint32_t(word));
  }
  Workgroup::sync();
  float sum = 0;
  for (unsigned k = 0; k < sharers; ++k) sum += values[k];
  return sum;
}

/// Stores `update(a, b)` for each pair of elements of two pieces. `thread` counts among those that
/// share the pieces.
template <class T, class Update>
ANYSHMEM_DEVICE_INLINE void update_piece(Participant thread, std::byte* to, const std::byte* first,
                                         const std::byte* second, unsigned bytes, Update update) {
  constexpr unsigned kLanes = sizeof(Vector) / sizeof(T);
  constexpr unsigned kInFlight = 4;
  using Unit = Elements<T, kLanes>;
  const unsigned stride = thread.count * sizeof(Vector);
  ANYSHMEM_NO_UNROLL
  for (unsigned at = thread.index * sizeof(Vector); at < bytes; at += kInFlight * stride) {
    Vector held[kInFlight][2] = {};
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kInFlight; ++k) {
      if (at + k * stride >= bytes) continue;
      held[k][0] = load_plain<Vector>(first + at + k * stride);
      held[k][1] = load_plain<Vector>(second + at + k * stride);
    }
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kInFlight; ++k) {
      if (at + k * stride >= bytes) break;
      auto a = bit_cast<Unit>(held[k][0]);
      const auto b = bit_cast<Unit>(held[k][1]);
      ANYSHMEM_UNROLL
      for (unsigned i = 0; i < kLanes; ++i)
        a.lanes[i] = update(widen(a.lanes[i]), widen(b.lanes[i]));
      store_plain(to + at + k * stride, bit_cast<Vector>(a));
    }
  }
}

/// The waves form equal crews, and each crew takes a row at a time.
template <class T>
ANYSHMEM_DEVICE __attribute__((noinline)) void normalize(const NormShare share) {
  constexpr unsigned kMostWaves = 32;
  __shared__ float squares_of[kMostWaves];
  const Participant wave = copier_of(Workgroup{}, {});
  const unsigned crews = smaller<std::size_t>(share.rows, wave.count);
  const unsigned waves_in_crew = wave.count / crews;
  const unsigned crew = wave.index / waves_in_crew;
  const Participant thread{wave.index % waves_in_crew * Wave::size() + Wave::rank(),
                           waves_in_crew * Wave::size()};
  ANYSHMEM_NO_UNROLL
  for (std::size_t first = 0; first < share.rows; first += crews) {
    const unsigned bytes = crew < crews && first + crew < share.rows ? share.piece_bytes : 0;
    std::byte* sums = share.sums + (first + crew) * bytes;
    std::byte* residual = share.residual + (first + crew) * bytes;
    float squares = 0;
    update_piece<T>(thread, residual, residual, sums, bytes, [&](float old, float sum) {
      const T rounded = narrow<T>(old + sum);
      squares += widen(rounded) * widen(rounded);
      return rounded;
    });
    for (unsigned apart = Wave::size() / 2; apart != 0; apart /= 2) {
      squares += __shfl_xor(squares, int(apart));
    }
    if (Wave::rank() == 0) squares_of[wave.index] = squares;
    Workgroup::sync();
    squares = 0;
    for (unsigned k = 0; k < waves_in_crew && bytes != 0; ++k) {
      squares += squares_of[crew * waves_in_crew + k];
    }
    if (share.piece_bytes != share.row_bytes) squares = sum_over_sharers(share, squares);
    const float scale = rsqrtf(squares / float(share.row_bytes / sizeof(T)) + share.epsilon);
    update_piece<T>(thread, sums, residual, share.weight, bytes,
                    [=](float value, float weight) { return narrow<T>(value * scale * weight); });
    Workgroup::sync();
  }
}

/// Does nothing in other calls. The work-group has synchronized since its share of `dest` was
/// complete.
ANYSHMEM_DEVICE_INLINE void normalize_share(const Channel& channel) {
  const ChannelCall& call = channel.call;
  const Norm& norm = call.norm;
  if (call.operation.kind != ChannelKind::kReduceNorm || call.bytes == 0) return;
  const bool splits = call.plan.share < norm.row_bytes;
  const std::size_t begin = channel.begin();
  const NormShare share{&channel.team,
                        call.dest + begin,
                        norm.residual + begin,
                        norm.weight + (splits ? unsigned(begin) % norm.row_bytes : 0),
                        splits ? 1 : channel.length() / norm.row_bytes,
                        splits ? unsigned(call.plan.share) : norm.row_bytes,
                        norm.row_bytes,
                        call.layout.channel_bytes,
                        norm.epsilon};
  with_element(call.operation.type, [&](auto element) {
    using T = decltype(element);
    if constexpr (std::is_same_v<Accumulator<T>, float>) normalize<T>(share);
  });
}

}  // namespace anyshmem::detail::kernels
