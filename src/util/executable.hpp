// The program that this process runs.
#pragma once

#include <link.h>

#include <cstdint>

namespace anyshmem::detail {

/// Where the loader has put it.
dl_phdr_info find_executable();

/// Equal in processes that run one build, or copies of it.
std::uint64_t executable_fingerprint();

}  // namespace anyshmem::detail
