// How the threads of a launch call a kernel that its arguments must pick. Braces and null pointer
// constants have no type in which they could be stored, so the call spells them again.
#pragma once

#include <optional>
#include <string>

#include "tokens.hpp"

namespace anyshmem::detail {

struct CallShape {
  /// Those of a lambda that is given the stored values.
  std::string parameters = "auto&... anyshmem_arguments";
  /// What that lambda passes to the kernel.
  std::string arguments = "anyshmem_arguments...";
  /// Whether those have braces or null pointer constants.
  bool has_literals = false;
  /// The values to store, if the arguments as they are written cannot be.
  std::optional<std::string> values;
  /// How many arguments are written, if there are `values`.
  std::size_t count = 0;
};

/// `open` is the parenthesis before the arguments.
CallShape shape_of_call(const Tokens& tokens, Tokens::Index open);

}  // namespace anyshmem::detail
