#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace anyshmem::detail::cpu {

/// Where a __device__ or __constant__ variable lies.
struct Variable {
  void* address;
  std::size_t bytes;

  /// Null if the part does not fit, which the copy then refuses.
  [[nodiscard]] void* part(std::size_t offset, std::size_t size) const {
    return offset <= bytes && size <= bytes - offset ? static_cast<char*>(address) + offset
                                                     : nullptr;
  }
};

template <class T>
void* plain(T* address) {
  return const_cast<void*>(static_cast<const volatile void*>(address));
}

/// As in HIP, a `const void*` is the variable's address, and so is a value such as `&variable`.
template <class Symbol>
Variable locate(Symbol&& symbol) {
  if constexpr (std::is_lvalue_reference_v<Symbol> &&
                !std::is_same_v<std::decay_t<Symbol>, const void*>) {
    return {plain(&symbol), sizeof(symbol)};  // NOLINT(bugprone-sizeof-expression)
  } else {
    return {plain(symbol), SIZE_MAX};
  }
}

}  // namespace anyshmem::detail::cpu
