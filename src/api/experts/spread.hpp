// Chooses the grid of a kernel that moves rows.
#pragma once

#include "kernels/experts/calls.hpp"

namespace anyshmem::detail::experts {

struct Work {
  std::uint64_t jobs;
  /// How many of them are likely to have rows, if the other ranks have as many tokens as this one.
  std::uint64_t likely_jobs;
  unsigned width;  ///< The most other rows of a job.
  unsigned vectors;
  unsigned depth;  ///< The vectors of a row that a thread takes at a time.
  unsigned tail_words;
  unsigned counts = 0;  ///< The items of a work-group that plans, or that tells the counts.
};

struct Spreads {
  Spread sending;
  Spread receiving;
  bool is_small;  ///< As in a Round.
};

/// `cap` is the most multiprocessors to use, or 0. Only a plain round can be small: one in which no
/// rank is masked, and no flag crosses a network.
Spreads spread_out(const Work& sending, const Work& receiving, int cap, bool is_plain);
/// For a kernel that is neither half of a round.
Spread spread_out(const Work& work, int cap);

}  // namespace anyshmem::detail::experts
