// The program that this process runs.
#pragma once

#include <link.h>

#include <cstdint>

namespace anyshmem::detail {

/// Returns the executable's load address and program headers.
dl_phdr_info find_executable();

/// Returns a hash that is equal in processes that run one build, or copies of it.
std::uint64_t executable_fingerprint();

}  // namespace anyshmem::detail
