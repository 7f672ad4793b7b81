#pragma once

#include <string>
#include <string_view>

namespace anyshmem::detail {

/// Turns a HIP translation unit, preprocessed with -DANYSHMEM_REWRITING, into C++ for the cpu
/// device. Every token stays on its line. What is malformed is left for the compiler to report.
std::string rewrite_hip(std::string_view source);

}  // namespace anyshmem::detail
