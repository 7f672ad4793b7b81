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

/// An lvalue is the variable itself. Anything else is its address, as in `&variable`.
template <class Symbol>
Variable locate(Symbol&& symbol) {
  const auto plain = [](const volatile void* address) { return const_cast<void*>(address); };
  if constexpr (std::is_lvalue_reference_v<Symbol>) {
    return {plain(&symbol), sizeof(symbol)};  // NOLINT(bugprone-sizeof-expression)
  } else {
    return {plain(symbol), SIZE_MAX};
  }
}

}  // namespace anyshmem::detail::cpu
