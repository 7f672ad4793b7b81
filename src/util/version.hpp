#pragma once

#include <anyshmem/abi/version.hpp>
#include <string>
#include "util/error.hpp"

namespace anyshmem::detail {

/// As in "0.2.0".
inline std::string release_name(Version version) {
  return concat(version.major_number, '.', version.minor_number, '.', version.patch_number);
}

/// Releases that differ only in their patch number work together.
inline bool is_compatible(Version other) {
  return other.major_number == kVersion.major_number &&
         other.minor_number == kVersion.minor_number && other.abi == kVersion.abi;
}

/// Throws unless `other` is compatible. `subject` names its owner, as in "PE 3".
inline void require_version(Version other, const std::string& subject) {
  if (is_compatible(other)) return;
  const auto name = [](Version version) {
    return version.abi == 0 ? "0.1" : concat(release_name(version), " (ABI ", version.abi, ")");
  };
  throw Error(subject, " was built with anyshmem ", name(other), ", but this library is ",
              name(kVersion), "; build both with one version");
}

}  // namespace anyshmem::detail
