// Reads a CuPy array's attributes. CuPy lacks DLPack's C interface, and an export through
// __dlpack__ takes 2 us.
#pragma once

#include <array>

#include "dtype.hpp"

namespace anyshmem::python::cupy {

using Extents = std::array<std::int64_t, 8>;

/// A subclass does not count, since it may give the attributes another meaning.
bool is_array_type(nb::handle type);

/// Describes a plain contiguous array on `gpu`, with its shape in `extents`. Returns false for any
/// other, which DLPack can describe in full.
bool describe(nb::handle array, int gpu, DLTensor& tensor, Extents& extents);

}  // namespace anyshmem::python::cupy
