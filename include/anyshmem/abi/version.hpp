// What headers, modules, plug-ins and peers show the library, so that it can refuse those of
// another version. The layout of Version never changes.
#pragma once

#include <anyshmem/version.h>
#include <cstdint>

namespace anyshmem::detail {

/// Raise it with every change to this folder, the rounds of the collectives or the plug-ins'
/// interface.
inline constexpr std::uint16_t kAbiNumber = 3;

/// All zero stands for release 0.1, which showed none.
struct Version {
  std::uint16_t major_number;
  std::uint16_t minor_number;
  std::uint16_t patch_number;
  std::uint16_t abi;
};

inline constexpr Version kVersion{ANYSHMEM_VERSION_MAJOR, ANYSHMEM_VERSION_MINOR,
                                  ANYSHMEM_VERSION_PATCH, kAbiNumber};

}  // namespace anyshmem::detail
