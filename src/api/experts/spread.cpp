#include "api/experts/spread.hpp"

#include <algorithm>
#include <bit>

#include "api/entry.hpp"

namespace anyshmem::detail::experts {
namespace {

constexpr unsigned kLeastThreads = 256;

unsigned divide_up(std::uint64_t n, std::uint64_t by) { return unsigned((n + by - 1) / by); }

}  // namespace

unsigned knob(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? unsigned(std::strtoul(text, nullptr, 0)) : otherwise;
}

Spread spread_out(const Work& work, int cap) {
  const int share = runtime().platform().facts().multiprocessors;
  const unsigned multiprocessors = std::max(1, cap > 0 ? std::min(cap, share) : share);
  const unsigned each =
      cap > 0 && cap < share ? 1 : knob("EP_GROUPS", 0x01010101) >> 8 * work.which & 0xff;
  const unsigned most_threads =
      std::min(kMostThreads, knob("EP_THREADS", 0x04040404) >> 8 * work.which << 8 & 0xf00);
  const unsigned head_groups = work.head_items != 0 && multiprocessors > 1 ? 1 : 0;
  const unsigned most_groups = multiprocessors * each - head_groups;
  const std::uint64_t likely = std::max<std::uint64_t>(1, std::min(work.likely_jobs, work.jobs));

  Spread spread{};
  spread.jobs = unsigned(work.jobs);
  spread.vectors = work.vectors;
  spread.piece_vectors = work.depth * kStrand;
  spread.tail_words = work.tail_words;
  spread.width_shift = std::countr_zero(std::bit_ceil(work.width));
  // Work-groups share a row only if there are too few rows for all.
  const auto wanted = unsigned(std::clamp<std::uint64_t>(
      most_groups / likely, 1,
      std::min(knob("EP_SLICES", 99), divide_up(work.vectors, spread.piece_vectors))));
  spread.slice_vectors = round_up(divide_up(work.vectors, wanted), spread.piece_vectors);
  const unsigned slices = divide_up(work.vectors, spread.slice_vectors);
  auto parts = unsigned(std::min<std::uint64_t>(most_groups / slices, likely));
  // The tokens that exist would otherwise recur at the same parts in each rank's even range.
  if (2 * likely <= work.jobs / runtime().topology().n_pes && parts % 2 == 0 && knob("EP_ODD", 0))
    --parts;
  const unsigned pieces =
      spread.slice_vectors / spread.piece_vectors + (work.tail_words != 0 ? 1 : 0);
  spread.parts = Divider(parts);
  spread.slices = Divider(slices);
  spread.pieces = Divider(pieces);
  spread.groups = parts * slices + head_groups;

  const std::uint64_t movers = std::uint64_t{divide_up(likely, parts)} * pieces * kStrand;
  const std::uint64_t entries = std::uint64_t{divide_up(work.jobs, parts)} << spread.width_shift;
  spread.threads = unsigned(std::clamp<std::uint64_t>(
      round_up(std::max({movers, entries, std::uint64_t{work.head_items}}), 2 * kStrand),
      std::min(knob("EP_LEAST", kLeastThreads), most_threads), most_threads));
  spread.starts_early =
      cap > 0 && cap < share ? 1 : knob("EP_EARLY", 0x1111) >> 4 * work.which & 0xf;
  return spread;
}

}  // namespace anyshmem::detail::experts
