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
  /// If a work-group of the kernel writes a parcel's head instead, the items of that.
  unsigned head_items = 0;
  unsigned which = 0;
};

/// `cap` is the most multiprocessors to use, or 0.
Spread spread_out(const Work& work, int cap);

unsigned knob(const char* name, unsigned otherwise);

}  // namespace anyshmem::detail::experts
