// A group copies rows that lie at regular distances, between two mapped addresses.
#pragma once

#include <anyshmem/detail/base/copy.hpp>

namespace anyshmem::detail {

/// Runs of bytes that are contiguous on both sides. A step is the bytes from one to the next.
struct Rows {
  std::size_t count;
  std::size_t bytes;
  std::size_t dest_step;
  std::size_t source_step;
};

/// Some threads of a group. They can share out work but not synchronize, so one copy of the code
/// serves every kind of group. A thread whose rank is not below the size has no share.
struct Threads {
  unsigned index;
  unsigned count;

  /// On a CPU a group shares one core, so its first thread does everything.
  template <class G>
  ANYSHMEM_INLINE static Threads of(G group) {
    return {group.rank(), device::kIsGpu ? group.size() : 1};
  }
  [[nodiscard]] ANYSHMEM_BOTH unsigned rank() const { return index; }
  [[nodiscard]] ANYSHMEM_BOTH unsigned size() const { return count; }
};

/// Calls `work(some, k)` for each k below `items`, which is not 0. The threads form equal sets that
/// take items side by side. A set has at least `wanted` threads, if there are so many.
template <class Work>
ANYSHMEM_INLINE void share_out(Threads threads, std::size_t items, std::size_t wanted, Work work) {
  const unsigned even = items < threads.count ? threads.count / unsigned(items) : 1;
  const unsigned width =
      wanted > even ? unsigned(smaller<std::size_t>(wanted, threads.count)) : even;
  const unsigned sets = threads.count / width;
  if (threads.index / width >= sets) return;
  ANYSHMEM_NO_UNROLL
  for (std::size_t k = threads.index / width; k < items; k += sets) {
    work(Threads{threads.index % width, width}, k);
  }
}

/// A strip is one word of each of so many successive rows. A thread loads a whole strip before it
/// stores, so it has as many loads in flight as in a contiguous copy, however short the rows are.
inline constexpr unsigned kStripRows = kVectorsInFlight;

/// Copies a strip of `count` rows, and leaves the pointers where the strip below it would start.
template <class Word, class Load>
ANYSHMEM_INLINE void copy_strip(std::byte*& to, const std::byte*& from, const Rows& rows,
                                unsigned count, Load load) {
  Word held[kStripRows] = {};
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < kStripRows; ++k, from += rows.source_step) {
    if (k < count) held[k] = load(reinterpret_cast<const Word*>(from));
  }
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < kStripRows; ++k, to += rows.dest_step) {
    if (k < count) store_plain(to, held[k]);
  }
}

/// Neighbouring threads take neighbouring strips, and go on below at the end of the rows. So only
/// the step from one strip to the next has to find its row, and that needs no division.
template <class Word, class Load>
ANYSHMEM_INLINE void copy_strips(Threads threads, std::byte* to, const std::byte* from,
                                 const Rows& rows, Load load) {
  const auto columns = unsigned(rows.bytes / sizeof(Word));
  // The short strips at the bottom have a loop of their own, which keeps their tests and registers
  // out of the main one. They go to the last threads, since the first have most of the others.
  const unsigned spare = rows.count % kStripRows;
  const std::size_t whole = rows.count - spare;
  ANYSHMEM_NO_UNROLL
  for (unsigned column = threads.count - 1 - threads.index; spare != 0 && column < columns;
       column += threads.count) {
    std::byte* dest = to + whole * rows.dest_step + column * sizeof(Word);
    const std::byte* source = from + whole * rows.source_step + column * sizeof(Word);
    copy_strip<Word>(dest, source, rows, spare, load);
  }

  const int across = int(threads.count % columns);
  const int down = int(threads.count / columns * kStripRows);
  int column = 0;
  auto left = std::ptrdiff_t(whole);
  int rows_on = int(threads.index / columns * kStripRows);
  int columns_on = int(threads.index % columns);
  ANYSHMEM_NO_UNROLL
  while ((left -= rows_on) > 0) {
    const int bytes_on = columns_on * int{sizeof(Word)};
    to += rows_on * std::ptrdiff_t(rows.dest_step) + bytes_on;
    from += rows_on * std::ptrdiff_t(rows.source_step) + bytes_on;
    column += columns_on;
    copy_strip<Word>(to, from, rows, kStripRows, load);
    left -= kStripRows;
    const bool wraps = column + across >= int(columns);
    rows_on = wraps ? down : down - int{kStripRows};
    columns_on = wraps ? across - int(columns) : across;
  }
}

template <Source kSource>
ANYSHMEM_OUTLINE void copy_narrow_strips(Threads threads, std::byte* to, const std::byte* from,
                                         Rows rows) {
  const std::size_t alignment =
      address_of(to) | address_of(from) | rows.bytes | rows.dest_step | rows.source_step;
  with_widest_word(unsigned(alignment), [&](auto word) {
    using Word = decltype(word);
    copy_strips<Word>(threads, to, from, rows, [](const Word* at) {
      return kSource == Source::kOwn ? load_plain<Word>(at) : device::load_relaxed(at);
    });
  });
}

template <Source kSource>
ANYSHMEM_OUTLINE void copy_row_by_row(Threads threads, std::byte* to, const std::byte* from,
                                      Rows rows) {
  ANYSHMEM_NO_UNROLL
  for (; rows.count != 0; --rows.count, to += rows.dest_step, from += rows.source_step) {
    copy_shared_out<kSource>(threads, to, from, rows.bytes);
  }
}

// A template only so that a unit that copies no rows does not compile it.
template <class Word = Vector>
ANYSHMEM_INLINE void copy_vector_strips(Threads threads, std::byte* to, const std::byte* from,
                                        const Rows& rows) {
  copy_strips<Word>(threads, to, from, rows, [](const Word* at) { return device::load_fresh(at); });
}

/// Rows line up if every one of them, on both sides, starts at the same place in a vector.
ANYSHMEM_INLINE bool line_up(const std::byte* to, const std::byte* from, const Rows& rows) {
  return ((address_of(to) - address_of(from)) | rows.dest_step | rows.source_step) % 16 == 0;
}

/// In rows that line up, only the ends need narrow words.
template <Source kSource>
ANYSHMEM_OUTLINE void copy_unaligned_rows(Threads threads, std::byte* to, const std::byte* from,
                                          Rows rows) {
  const auto bytes = unsigned(rows.bytes);
  const unsigned head =
      line_up(to, from, rows) ? smaller(unsigned(-address_of(to)) % 16, bytes) : bytes;
  const unsigned tail = (bytes - head) % 16;
  const auto columns = [&](unsigned width) {
    return Rows{rows.count, width, rows.dest_step, rows.source_step};
  };
  if (head != 0) copy_narrow_strips<kSource>(threads, to, from, columns(head));
  if (tail != 0) {
    copy_narrow_strips<kSource>(threads, to + (bytes - tail), from + (bytes - tail), columns(tail));
  }
  if (head + tail != bytes) {
    copy_vector_strips(threads, to + head, from + head, columns(bytes - head - tail));
  }
}

/// The copy of a GPU, for rows that are not empty. The usual case is inline, where ptxas needs a
/// third fewer instructions for its loop.
template <Source kSource>
ANYSHMEM_BULKY void copy_rows(Threads threads, std::byte* to, const std::byte* from, Rows rows) {
  // Row by row takes fewer trips to memory once a thread has as many vectors of a row as there are
  // rows. It is also as good as strips of vectors from 64 each, and beats narrow ones from 8.
  const bool lined_up = line_up(to, from, rows);
  const auto enough = unsigned(smaller<std::size_t>(rows.count, lined_up ? 64 : 8));
  if (rows.count == 1 || rows.bytes >= enough * threads.count * sizeof(Vector)) {
    copy_row_by_row<kSource>(threads, to, from, rows);
  } else if (lined_up && (address_of(to) | rows.bytes) % 16 == 0) {
    copy_vector_strips(threads, to, from, rows);
  } else {
    copy_unaligned_rows<kSource>(threads, to, from, rows);
  }
  asm volatile("" ::: "memory");  // Another processor is watching: no store may be put off.
}

}  // namespace anyshmem::detail
