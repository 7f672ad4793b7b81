#pragma once

#include "api/entry.hpp"

namespace anyshmem::detail::openshmem {

/// Every caller of this interface is a host thread, for which a check that fails throws.
inline constexpr HostThread kGroup;

}  // namespace anyshmem::detail::openshmem
