// What a job prints about itself as it starts.
#pragma once

#include <string>

namespace anyshmem::detail {

/// The paths between the PEs, and the network that their proxies use.
std::string describe_paths();

/// Prints the warnings about settings, and whatever else the settings ask for.
void introduce();

}  // namespace anyshmem::detail
