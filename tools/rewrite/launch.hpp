#pragma once

#include <set>

#include "edits.hpp"

namespace anyshmem::detail {

using Names = std::set<std::string_view>;

struct Kernels {
  Names all;
  /// Templates with a default for a type, which a call may deduce otherwise.
  Names with_default_types;
};

/// If `<<<` starts at `at`, turns the launch into calls of include/compat/cpu/detail/launch.hpp.
/// `kernels` are those that have been declared so far.
void rewrite_launch(const Tokens& tokens, Tokens::Index at, const Kernels& kernels, Edits& edits);

}  // namespace anyshmem::detail
