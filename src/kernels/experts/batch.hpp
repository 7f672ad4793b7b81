// How a work-group goes through its jobs. Its threads first look up the rows of a batch of jobs,
// all at once, so that the strands which then move those rows wait for nothing but data.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/detail/arch/arch.hpp>

#include "kernels/experts/calls.hpp"

namespace anyshmem::detail::experts {

/// A row's values, and the words that go with them: scales or weights.
struct alignas(16) Row {
  std::byte* values;
  std::byte* tail;

  ANYSHMEM_INLINE static Row at(const void* values, const void* tail = nullptr) {
    return {pointer_to(address_of(values)), pointer_to(address_of(tail))};
  }
};

/// In a work-group's shared memory.
struct Batch {
  /// In `present`: the job has work even if it has no other rows.
  static constexpr unsigned kListed = 31;

  Row row[kBatchEntries];         ///< By job.
  Row others[kBatchEntries + 8];  ///< A sum looks at whole groups of rows.
  float weights[kBatchEntries];
  unsigned present[kBatchEntries];      ///< By job, a bit for each of its other rows.
  std::uint16_t listed[kBatchEntries];  ///< The jobs that have work, in no order.
  unsigned n_listed;
};

/// What a thread looks up: one of the other rows of a job.
struct Entry {
  Batch& batch;
  unsigned job;  ///< Among the kernel's.
  unsigned index;
  bool is_first_slice;  ///< Other work-groups look up the same entry, but only one has this.
  unsigned place;       ///< Of the job in the batch.
  unsigned shift;

  /// Makes `other` the job's row number `at`. Threads that name one job agree on its `row`, and
  /// the first of them gets true.
  ANYSHMEM_DEVICE_INLINE bool add(Row row, unsigned at, Row other, float weight = 1) const {
    batch.others[(place << shift) + at] = other;
    batch.weights[(place << shift) + at] = weight;
    return list(row, at);
  }
  ANYSHMEM_DEVICE_INLINE bool list(Row row, unsigned bit = Batch::kListed) const {
    if (atomicOr(&batch.present[place], 1U << bit) != 0) return false;
    batch.row[place] = row;
    batch.listed[atomicAdd(&batch.n_listed, 1U)] = std::uint16_t(place);
    return true;
  }
};

/// What one lane of a strand moves: vectors of a job's rows, or if `is_tail` their tails' words.
struct Piece {
  Row row;
  const Row* others;
  const float* weights;
  unsigned present;
  bool is_tail;
  unsigned first;  ///< The lane's further ones follow at steps of kStrand.
  unsigned end;

  /// Removes the lowest of some of the bits of `present`, and returns its number.
  ANYSHMEM_INLINE static unsigned take(unsigned& bits) {
#if defined(__CUDA_ARCH__)
    const auto lowest = unsigned(__ffs(int(bits)) - 1);
#else
    const auto lowest = unsigned(__builtin_ctz(bits));
#endif
    bits &= bits - 1;
    return lowest;
  }
};

/// The threads of a strand. The cpu device may run a single one, which then plays every lane.
ANYSHMEM_DEVICE_INLINE unsigned strand_threads() {
  return device::kIsGpu ? kStrand : smaller(kStrand, blockDim.x);
}

template <class Move>
ANYSHMEM_DEVICE_INLINE void move_batch(const Batch& batch, const Spread& spread, unsigned slice,
                                       Move move) {
  const unsigned begin = slice * spread.slice_vectors;
  const unsigned end = smaller(begin + spread.slice_vectors, spread.vectors);
  const unsigned units = batch.n_listed * spread.pieces.divisor;
  ANYSHMEM_NO_UNROLL
  for (unsigned unit = threadIdx.x / strand_threads(); unit < units;
       unit += blockDim.x / strand_threads()) {
    const unsigned place = batch.listed[spread.pieces.quotient(unit)];
    const unsigned piece = spread.pieces.remainder(unit);
    const bool is_tail = spread.tail_words != 0 && piece == spread.pieces.divisor - 1;
    const unsigned first = is_tail ? 0 : begin + piece * spread.piece_vectors;
    const unsigned limit = !is_tail ? end : slice == 0 ? spread.tail_words : 0;
    if (first >= limit) continue;
    const unsigned others = place << spread.width_shift;
    unsigned lane = threadIdx.x % strand_threads();
    do {
      move(Piece{batch.row[place], batch.others + others, batch.weights + others,
                 batch.present[place] & ~(1U << Batch::kListed), is_tail, first + lane, limit});
    } while (!device::kIsGpu && (lane += strand_threads()) < kStrand);
  }
}

/// What happens around a work-group's batches. This kind does nothing.
struct Steps {
  /// Once, before the barrier that precedes the first move.
  ANYSHMEM_DEVICE_INLINE void await() const {}
  /// Once, after that barrier.
  ANYSHMEM_DEVICE_INLINE void end_waiting() const {}
};

/// Calls `look_up(Entry)` and then `move(Piece)` for the share of work-group `group`.
template <class LookUp, class Move, class Around = Steps>
ANYSHMEM_DEVICE_INLINE void run_jobs(Batch& batch, const Spread& spread, unsigned group,
                                     LookUp look_up, Move move, Around steps = {}) {
  const unsigned part = spread.slices.quotient(group);
  const unsigned slice = spread.slices.remainder(group);
  const unsigned shift = spread.width_shift;
  const unsigned jobs = group < spread.movers
                            ? spread.parts.quotient(spread.jobs + spread.parts.divisor - 1 - part)
                            : 0;
  unsigned done = 0;
  ANYSHMEM_NO_UNROLL
  do {
    const unsigned count = smaller(jobs - done, spread.batch_jobs);
    if (done != 0) __syncthreads();
    ANYSHMEM_NO_UNROLL
    for (unsigned place = threadIdx.x; place < count; place += blockDim.x) batch.present[place] = 0;
    if (threadIdx.x == 0) batch.n_listed = 0;
    __syncthreads();
    // From the last thread down, since the first ones are those that poll the flags.
    ANYSHMEM_NO_UNROLL
    for (unsigned entry = blockDim.x - 1 - threadIdx.x; entry < count << shift;
         entry += blockDim.x) {
      const unsigned place = entry >> shift;
      look_up(Entry{batch, part + (done + place) * spread.parts.divisor, entry - (place << shift),
                    slice == 0, place, shift});
    }
    if (done == 0) steps.await();
    __syncthreads();
    if (done == 0) steps.end_waiting();
    move_batch(batch, spread, slice, move);
    done += count;
  } while (done < jobs);
}

}  // namespace anyshmem::detail::experts
