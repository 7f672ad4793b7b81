// What the wrapper does for CUDA source, and its command lines, on the cpu and hip devices.
#pragma once

#include <string>
#include <string_view>

#include "compiler/arguments.hpp"

namespace anyshmem::tools {

/// Respells nvcc's options as those of g++, and drops the ones that concern only NVIDIA's GPUs.
void respell_nvcc_options(Words& words, WrapperOptions& options);

/// "file:line" of the first inline PTX in a preprocessed unit, or nothing.
std::string find_inline_ptx(std::string_view unit);

}  // namespace anyshmem::tools
