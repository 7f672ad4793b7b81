// The parts of the module. anyshmem/_core.pyi gives their types.
#pragma once

#include <nanobind/stl/string_view.h>

#include "errors.hpp"

namespace anyshmem::python {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)

void bind_arrays(nb::module_& module);
void bind_transfers(nb::module_& module);
void bind_atomics(nb::module_& module);
void bind_waits(nb::module_& module);
void bind_teams(nb::module_& module);
void bind_collectives(nb::module_& module);
void bind_pool(nb::module_& module);
void bind_experts(nb::module_& module);

inline auto stream_argument() { return "stream"_a = nb::none(); }

}  // namespace anyshmem::python
