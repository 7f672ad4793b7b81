// The arguments of point-to-point calls, as they pass from the headers to the library.
#pragma once

#include <anyshmem/abi/annotations.hpp>
#include <cstddef>
#include <cstdint>

namespace anyshmem::detail {

/// Host code and the cpu device always check their arguments. A GPU's kernels do so on request.
#if defined(ANYSHMEM_CHECK) || !(defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__))
inline constexpr bool kChecked = true;
#else
inline constexpr bool kChecked = false;
#endif

inline constexpr std::size_t kAbsurdSize = ~std::size_t{0};

/// In checked code a negative or overflowing count gives a size that no later check lets pass.
ANYSHMEM_INLINE std::size_t bytes_of(std::size_t count, std::size_t each) {
  return kChecked && count >> 47 != 0 ? kAbsurdSize : count * each;
}

/// A blocking transfer waits for the proxy; a non-blocking one is left to the next quiet. With
/// kAtOwnQuiet a kernel's quiet need not complete the host's transfer, whose copy can then be
/// queued.
enum class Completion : std::uint8_t { kAtQuiet, kBlocking, kAtOwnQuiet };

struct Signal {
  enum Op : int { kSet = 0, kAdd = 1 };
  std::uint64_t* address;
  std::uint64_t value;
  int op;
};

/// Blocks that lie at regular distances.
struct Strided {
  void* dest;
  const void* source;
  std::ptrdiff_t dest_stride;  ///< In elements, as is `block`.
  std::ptrdiff_t source_stride;
  std::size_t block;
  std::size_t n_blocks;
  std::size_t each;  ///< The bytes of an element.
};

inline constexpr int kMaxTileDimensions = 32;

enum class Quorum { kAll = 0, kAny = 1, kSome = 2 };
enum class WaitMode { kTest = 0, kWait = 1 };

inline constexpr std::size_t kNoIndex = ~std::size_t{0};

template <class T>
struct Condition {
  const T* variables;
  std::size_t count;
  const int* left_out;  ///< Null, or nonzero for each variable to ignore.
  int comparison;
  T value;
  const T* values;  ///< Null, or one for each variable, instead of `value`.
  std::size_t* indices;
  bool is_vector = false;  ///< Then a null `values` is the caller's mistake.
};

/// A caller's place in a team; both are -1 if there is no such team.
struct TeamRank {
  int rank;
  int size;
};

}  // namespace anyshmem::detail
