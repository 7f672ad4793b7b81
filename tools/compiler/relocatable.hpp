// Relocatable device code, which needs a link of its own that no host linker makes.
#pragma once

#include "compiler/arguments.hpp"

namespace anyshmem::tools {

/// The objects and archives of a link command that hold such code, also those that -l finds by -L.
Words relocatable_inputs(Device device, const Words& words);

/// Runs a host compiler's link command, with a device link if it needs one. Returns its status.
int link_for_cmake(const WrapperOptions& options, Words command);

}  // namespace anyshmem::tools
