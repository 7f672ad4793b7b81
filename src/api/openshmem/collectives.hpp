// The collectives in terms of elements, and those that only OpenSHMEM has. All return 0 for
// success.
#pragma once

#include <anyshmem/detail/typed/operations.hpp>

#include "api/openshmem/statics.hpp"

namespace anyshmem::detail::openshmem {

int sync_team(Call call, TeamHandle team);

/// `elements.bytes` is a count of elements that take `each` bytes.
int copy_elements(Call call, TeamHandle team, CopyCollective elements, std::size_t each);

/// The library has one reduction for all the integers of one width and sign.
template <class T>
using Reduced = std::conditional_t<
    !std::is_integral_v<T>, T,
    std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Bits<T>>, Bits<T>>>;

struct Scan {
  Collective kind;
  void* dest;
  const void* source;
  std::size_t count;
  std::size_t each;
  void (*add_to)(std::byte* totals, const std::byte* operands, std::size_t count);
};

int scan(Call call, TeamHandle handle, const Scan& scan);

template <class T>
[[gnu::noinline]] int scan_elements(Call call, TeamHandle team, Collective kind, T* dest,
                                    const T* source, std::size_t count) {
  const auto add_to = [](std::byte* totals, const std::byte* operands, std::size_t n) {
    for (std::size_t at = 0; at < n * sizeof(T); at += sizeof(T)) {
      store_plain(totals + at, operate(Reduction::kSum, load_plain<Reduced<T>>(totals + at),
                                       load_plain<Reduced<T>>(operands + at)));
    }
  };
  return scan(call, team, {kind, in_heap(dest), in_heap(source), count, sizeof(T), add_to});
}

template <class T>
[[gnu::noinline]] int reduce_elements(Call call, TeamHandle team, Reduction op, T* dest,
                                      const T* source, std::size_t count) {
  using Number = Reduced<T>;
  return reduce(Library{}, call, team,
                Reduce<Number>{Collective::kReduce, op, reinterpret_cast<Number*>(in_heap(dest)),
                               reinterpret_cast<const Number*>(in_heap(source)), count});
}

}  // namespace anyshmem::detail::openshmem
