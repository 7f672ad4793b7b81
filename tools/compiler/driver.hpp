#pragma once

#include "compiler/arguments.hpp"
#include "compiler/toolchain.hpp"

namespace anyshmem::tools {

/// Does what a compiler would do with the arguments, taking each C++ source as HIP for the
/// toolchain's device. Returns the status of the first step that fails, or 0.
int build_hip(const WrapperOptions& options, const Arguments& arguments,
              const Toolchain& toolchain);

}  // namespace anyshmem::tools
