#include "cupy.hpp"

#include <nanobind/stl/string_view.h>

#include <unordered_map>

#include "array.hpp"

namespace anyshmem::python::cupy {
namespace {

/// These strings are never released, since they outlive the interpreter.
struct Names {
  static nb::handle intern(const char* name) { return PyUnicode_InternFromString(name); }

  nb::handle data = intern("data");
  nb::handle ptr = intern("ptr");
  nb::handle device_id = intern("device_id");
  nb::handle flags = intern("flags");
  nb::handle c_contiguous = intern("c_contiguous");
  nb::handle shape = intern("shape");
  nb::handle dtype = intern("dtype");
};

/// Returns null unless `dtype` is built into NumPy. Such a dtype is one object that lasts for good.
const Dtype* find_dtype(nb::handle dtype) {
  static std::unordered_map<PyObject*, const Dtype*> known;
  if (const auto found = known.find(dtype.ptr()); found != known.end()) return found->second;
  if (nb::cast<int>(dtype.attr("isbuiltin")) != 1) return nullptr;
  const nb::object name = dtype.attr("name");
  for (const auto& [its_name, ours] : kDtypes) {
    if (its_name == nb::cast<std::string_view>(name)) return known[dtype.inc_ref().ptr()] = &ours;
  }
  return nullptr;
}

}  // namespace

bool is_array_type(nb::handle type) {
  const nb::object module = nb::steal(PyImport_GetModule(nb::str("cupy").ptr()));
  return module.is_valid() && type.is(nb::getattr(module, "ndarray", nb::none()));
}

bool describe(nb::handle array, int gpu, DLTensor& tensor, Extents& extents) {
  static const Names names;
  const nb::object data = nb::getattr(array, names.data);
  const auto shape = nb::cast<nb::tuple>(nb::getattr(array, names.shape));
  const Dtype* dtype = find_dtype(nb::getattr(array, names.dtype));
  if (dtype == nullptr || shape.size() > extents.size() || gpu < 0 ||
      nb::cast<int>(nb::getattr(data, names.device_id)) != gpu ||
      !nb::cast<bool>(nb::getattr(nb::getattr(array, names.flags), names.c_contiguous))) {
    return false;
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    extents[axis] = nb::cast<std::int64_t>(shape[axis]);
  }
  auto* const start =
      reinterpret_cast<void*>(nb::cast<std::uintptr_t>(nb::getattr(data, names.ptr)));
  tensor = {start, {kGpuMemory, gpu}, int(shape.size()), unpack(*dtype), extents.data(), nullptr,
            0};
  return true;
}

}  // namespace anyshmem::python::cupy
