#pragma once

#include "common/installation.hpp"

namespace anyshmem::tools {

/// Prints what --showme:<query> asks of a wrapper that adds these flags. Returns the exit status.
int answer_query(const std::string& query, Device device, const Words& to_compile,
                 const Words& to_link);

}  // namespace anyshmem::tools
