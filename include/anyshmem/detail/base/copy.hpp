// A group copies between two mapped addresses. The callers in ops/ add the synchronization.
#pragma once

#include <anyshmem/detail/base/group.hpp>

namespace anyshmem::detail {

/// A get must see what a peer has written since the last one; a put reads the caller's own data.
enum class Source { kOwn, kPeer };

// A lone wave or work-group is bound by latency, so its speed is the number of loads in flight.
// These counts keep the loops under the 64 registers that a work-group of 1024 threads may use.
inline constexpr unsigned kVectorsInFlight = ANYSHMEM_RELOCATABLE ? 4 : 8;
inline constexpr unsigned kShiftedInFlight = ANYSHMEM_RELOCATABLE ? 1 : 4;

/// Up to here, lining up on vectors costs more than it saves.
inline constexpr std::size_t kShortCopyBytes = 64;

/// Calls `use` with the widest integer that divides `alignment`. Moving data in such words tears
/// no element, which matters because somebody may be waiting on it.
template <class Use>
ANYSHMEM_INLINE void with_widest_word(unsigned alignment, Use use) {
  if (alignment % 8 == 0) {
    use(std::uint64_t{});
  } else if (alignment % 4 == 0) {
    use(std::uint32_t{});
  } else if (alignment % 2 == 0) {
    use(std::uint16_t{});
  } else {
    use(std::uint8_t{});
  }
}

template <Source kSource, class G>
ANYSHMEM_INLINE void copy_short(G group, std::byte* to, const std::byte* from, unsigned bytes) {
  with_widest_word(unsigned(address_of(to) | address_of(from)) | bytes, [=](auto word) {
    using Word = decltype(word);
    ANYSHMEM_NO_UNROLL
    for (unsigned at = group.rank() * sizeof(Word); at < bytes; at += group.size() * sizeof(Word)) {
      store_plain(to + at, kSource == Source::kOwn
                               ? load_plain<Word>(from + at)
                               : device::load_relaxed(reinterpret_cast<const Word*>(from + at)));
    }
  });
}

/// How many neighbouring threads take neighbouring items.
template <class G>
inline constexpr unsigned kRow = std::is_base_of_v<Thread, G> ? 1 : 32;

/// Divides `count` items among the group, kInFlight to a thread at a time. It calls `work(first,
/// left)`, whose items are `first + k * kRow<G>` for each k < kInFlight with `k * kRow<G> < left`.
/// Since kRow is a constant, those are immediate offsets, which need no registers.
template <unsigned kInFlight, class G, class Size, class Work>
ANYSHMEM_INLINE void for_each_tile(G group, Size count, Work work) {
  constexpr unsigned kTile = kRow<G> * kInFlight;
  ANYSHMEM_NO_UNROLL
  for (Size turn = group.rank();; turn += group.size()) {
    const Size first = turn / kRow<G> * kTile + turn % kRow<G>;
    if (first >= count) return;
    work(first, unsigned(smaller<Size>(count - first, kTile)));
  }
}

/// Stores `finish(load(from + i))` in vector i of `to`, with all of a thread's loads made first.
/// `load` gives the fresh vectors that start at its argument.
template <unsigned kInFlight, class G, class Size, class Load, class Finish>
ANYSHMEM_INLINE void pipeline(G group, std::byte* to, const std::byte* from, Size count, Load load,
                              Finish finish) {
  for_each_tile<kInFlight>(group, count, [=](Size first, unsigned left) {
    const Vector* source = reinterpret_cast<const Vector*>(from) + first;
    Vector* dest = reinterpret_cast<Vector*>(to) + first;
    decltype(load(source)) held[kInFlight] = {};
    if (left <= (kInFlight - 1) * kRow<G> || !device::load_fresh_batch<kRow<G>>(held, source)) {
      ANYSHMEM_UNROLL
      for (unsigned k = 0; k < kInFlight; ++k) {
        if (k * kRow<G> < left) held[k] = load(source + k * kRow<G>);
      }
    }
    ANYSHMEM_UNROLL
    for (unsigned k = 0; k < kInFlight; ++k) {
      if (k * kRow<G> < left) store_plain(dest + k * kRow<G>, finish(held[k]));
    }
  });
}

template <class G, class Size>
ANYSHMEM_INLINE void copy_vectors(G group, std::byte* to, const std::byte* from, Size count) {
  pipeline<kVectorsInFlight>(
      group, to, from, count, [](const Vector* at) { return device::load_fresh(at); },
      [](const Vector& vector) { return vector; });
}

struct VectorPair {
  Vector low;
  Vector high;
};

/// The 16 bytes that start `shift` bytes into the pair. Registers cannot be indexed, so whole words
/// move by two conditional steps.
ANYSHMEM_INLINE Vector funnel(const VectorPair& pair, unsigned shift) {
  std::uint32_t words[8];
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < 4; ++k) {
    words[k] = pair.low.words[k];
    words[k + 4] = pair.high.words[k];
  }
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < 6; ++k) words[k] = (shift & 8) != 0 ? words[k + 2] : words[k];
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < 5; ++k) words[k] = (shift & 4) != 0 ? words[k + 1] : words[k];
  Vector result;
  ANYSHMEM_UNROLL
  for (unsigned k = 0; k < 4; ++k) {
    result.words[k] = (std::uint64_t{words[k + 1]} << 32 | words[k]) >> (shift % 4 * 8);
  }
  return result;
}

/// Aligns the stores, and assembles each from the two aligned loads that it straddles.
template <Source kSource, class G>
ANYSHMEM_OUTLINE void copy_unaligned(G group, std::byte* to, const std::byte* from,
                                     std::size_t bytes) {
  const auto shift = unsigned(address_of(from) - address_of(to)) % 16;
  // A vector of margin at both ends keeps the straddling loads inside the source.
  const unsigned margin = shift == 0 ? 0 : sizeof(Vector);
  const unsigned head = unsigned(-address_of(to)) % 16 + margin;
  const std::size_t count = (bytes - head - margin) / sizeof(Vector);
  const std::size_t tail_at = head + count * sizeof(Vector);
  copy_short<kSource>(group, to, from, head);
  copy_short<kSource>(group, to + tail_at, from + tail_at, unsigned(bytes - tail_at));
  if (shift == 0) {
    copy_vectors(group, to + head, from + head, count);
    return;
  }
  pipeline<kShiftedInFlight>(
      group, to + head, from + head - shift, count,
      [](const Vector* at) {
        return VectorPair{device::load_fresh(at), device::load_fresh(at + 1)};
      },
      [=](const VectorPair& pair) { return funnel(pair, shift); });
}

/// The copy of a GPU: every thread takes a share.
template <Source kSource, class G, class Size>
ANYSHMEM_INLINE void copy_shared_out(G group, std::byte* to, const std::byte* from, Size bytes) {
  if ((address_of(to) | address_of(from) | bytes) % 16 == 0) {
    copy_vectors(group, to, from, Size(bytes / sizeof(Vector)));
  } else if (bytes <= kShortCopyBytes) {
    copy_short<kSource>(group, to, from, unsigned(bytes));
  } else {
    copy_unaligned<kSource>(group, to, from, bytes);
  }
  asm volatile("" ::: "memory");  // Another processor is watching: no store may be put off.
}

/// It counts in 32 bits where it can. With 64 the loop would spill some of its 32 registers, and
/// those stores would take a sixth of the multiprocessor's bandwidth.
template <Source kSource, class G>
ANYSHMEM_OUTLINE void copy_by_call(G group, std::byte* to, const std::byte* from,
                                   std::size_t bytes) {
  if (bytes >> 32 != 0) return copy_unaligned<kSource>(group, to, from, bytes);
  copy_shared_out<kSource>(group, to, from, unsigned(bytes));
}

/// Relocatable code copies by a call, for which each thread first saves its registers in
/// memory. The more threads there are, the more vectors a plain loop moves in that time. Returns
/// false, having done nothing, for a copy that is worth the call.
template <Source kSource, class G>
ANYSHMEM_INLINE bool copy_in_caller(G group, std::byte* to, const std::byte* from,
                                    std::size_t bytes) {
  const unsigned threads = group.size();
  const unsigned trips = threads < 128 ? 1 : threads / 64;
  constexpr bool kTakesTwo = std::is_same_v<G, Wave>;  // It has no other wave to hide a trip.
  const unsigned row = threads * 16;
  const unsigned tile = kTakesTwo ? 2 * row : row;
  if ((address_of(to) | address_of(from) | bytes) % 16 == 0 && bytes <= trips * tile) {
    const auto load = [=](unsigned at) {
      return device::load_fresh(reinterpret_cast<const Vector*>(from + at));
    };
    ANYSHMEM_NO_UNROLL
    for (unsigned at = group.rank() * 16; at < unsigned(bytes); at += tile) {
      const Vector first = load(at);
      if (kTakesTwo && at + row < unsigned(bytes)) store_plain(to + at + row, load(at + row));
      store_plain(to + at, first);
    }
  } else if (bytes <= kShortCopyBytes && bytes % 16 != 0) {
    copy_short<kSource>(group, to, from, unsigned(bytes));
  } else {
    return false;
  }
  asm volatile("" ::: "memory");
  return true;
}

/// The copy of a CPU, where a group shares one core.
ANYSHMEM_INLINE void copy_alone(std::byte* to, const std::byte* from, std::size_t bytes) {
  const auto move = [=](auto word) {
    using Word = decltype(word);
    device::store_relaxed(reinterpret_cast<Word*>(to),
                          device::load_relaxed(reinterpret_cast<const Word*>(from)));
  };
  const std::uintptr_t alignment = address_of(to) | address_of(from);
  if (bytes == 8 && alignment % 8 == 0) {
    move(std::uint64_t{});
  } else if (bytes == 4 && alignment % 4 == 0) {
    move(std::uint32_t{});
  } else if (bytes != 0) {
    __builtin_memmove(to, from, bytes);
  }
}

/// A caller that is itself out of line passes `kInline`, since a second call would gain nothing.
template <Source kSource, bool kInline = false, class G>
ANYSHMEM_INLINE void copy(G group, void* to, const void* from, std::size_t bytes) {
  auto* to_bytes = static_cast<std::byte*>(to);
  const auto* from_bytes = static_cast<const std::byte*>(from);
  if constexpr (!device::kIsGpu) {
    if (group.rank() == 0) copy_alone(to_bytes, from_bytes, bytes);
  } else if constexpr (kInline || !ANYSHMEM_RELOCATABLE) {
    copy_shared_out<kSource>(group, to_bytes, from_bytes, bytes);
  } else if (!copy_in_caller<kSource>(group, to_bytes, from_bytes, bytes)) {
    copy_by_call<kSource>(group, to_bytes, from_bytes, bytes);
  }
}

}  // namespace anyshmem::detail
