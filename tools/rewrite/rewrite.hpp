#pragma once

#include <string>
#include <string_view>

namespace anyshmem::detail {

/// Turns a HIP translation unit, preprocessed with -DANYSHMEM_REWRITING, into C++ for the cpu
/// device. Every token stays on its line. What is malformed is left for the compiler to report.
std::string rewrite_hip(std::string_view source);

/// Gives the `case` and `default` labels of a preprocessed unit the comments that stand before them
/// in the files that its line markers name.
std::string restore_label_comments(const std::string& unit);

}  // namespace anyshmem::detail
