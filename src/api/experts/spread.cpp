#include "api/experts/spread.hpp"

#include <algorithm>
#include <bit>

#include "api/entry.hpp"

namespace anyshmem::detail::experts {
namespace {

/// A quarter of a multiprocessor.
constexpr unsigned kNarrowThreads = 256;
/// A small call is quickest with few, wide work-groups in each half.
constexpr unsigned kSmallGroups = 16;
constexpr unsigned kSmallThreads = 512;
/// A call is small if its receivers' strands have no more pieces than this each.
constexpr unsigned kMostSmallPieces = 2;

unsigned divide_up(std::uint64_t n, std::uint64_t by) { return unsigned((n + by - 1) / by); }

std::uint64_t likely_jobs(const Work& work) {
  return std::max<std::uint64_t>(1, std::min(work.likely_jobs, work.jobs));
}

unsigned pieces_of(const Work& work, unsigned vectors) {
  return divide_up(vectors, std::uint64_t{work.depth} * kStrand) + (work.tail_words != 0 ? 1 : 0);
}

Spread spread_over(const Work& work, unsigned groups, bool spares_one) {
  const unsigned spared = spares_one && work.counts != 0 && groups > 1 ? 1 : 0;
  const unsigned most_movers = groups - spared;
  const std::uint64_t likely = likely_jobs(work);
  Spread spread{};
  spread.jobs = unsigned(work.jobs);
  spread.vectors = work.vectors;
  spread.piece_vectors = work.depth * kStrand;
  spread.tail_words = work.tail_words;
  spread.width_shift = std::countr_zero(std::bit_ceil(work.width));
  // Work-groups share a row only if there are too few rows for all.
  const std::uint64_t sharers = std::max<std::uint64_t>(most_movers / likely, 1);
  spread.slice_vectors = round_up(divide_up(work.vectors, sharers), spread.piece_vectors);
  const unsigned slices = divide_up(work.vectors, spread.slice_vectors);
  const auto parts = unsigned(std::min<std::uint64_t>(most_movers / slices, likely));
  spread.parts = Divider(parts);
  spread.slices = Divider(slices);
  spread.pieces = Divider(pieces_of(work, spread.slice_vectors));
  spread.batch_jobs = kBatchEntries >> spread.width_shift;
  spread.movers = parts * slices;
  spread.groups = spread.movers + spared;

  const std::uint64_t lanes =
      std::uint64_t{divide_up(likely, parts)} * spread.pieces.divisor * kStrand;
  const std::uint64_t entries = std::uint64_t{divide_up(work.jobs, parts)} << spread.width_shift;
  spread.threads = unsigned(std::clamp<std::uint64_t>(
      round_up(std::max({lanes, entries, std::uint64_t{work.counts}}), 2 * kStrand), kNarrowThreads,
      kMostThreads));
  return spread;
}

unsigned groups_within(int cap) {
  const int share = std::max(1, runtime().platform().facts().multiprocessors);
  return cap > 0 ? std::min(cap, share) : share;
}

}  // namespace

Spread spread_out(const Work& work, int cap) {
  return spread_over(work, groups_within(cap), false);
}

Spreads spread_out(const Work& sending, const Work& receiving, int cap, bool is_plain) {
  const bool is_capped = groups_within(cap) < groups_within(0);
  const auto own = unsigned(runtime().topology().own_multiprocessors);
  const std::uint64_t pieces = likely_jobs(receiving) * pieces_of(receiving, receiving.vectors);
  if (is_plain && !is_capped &&
      pieces <= std::uint64_t{own} * (kNarrowThreads / kStrand) * kMostSmallPieces) {
    // Each strand has one piece, as far as a quarter of this PE's share allows.
    const unsigned wanted = std::max(kSmallGroups, divide_up(pieces, kSmallThreads / kStrand)) + 1;
    const unsigned groups = std::min(divide_up(own, kSmallThreads / kNarrowThreads), wanted);
    Spreads spreads{spread_over(sending, groups, true), spread_over(receiving, groups, true), true};
    spreads.sending.threads = spreads.receiving.threads = kSmallThreads;
    return spreads;
  }
  const unsigned groups = groups_within(cap);
  return {spread_over(sending, groups, true), spread_over(receiving, groups, false), false};
}

}  // namespace anyshmem::detail::experts
