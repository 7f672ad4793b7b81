#include "array.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <numeric>

#include "bindings.hpp"
#include "stream.hpp"

namespace anyshmem::python {

std::size_t Array::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

const Array& Array::live(Call call, const char* argument) const {
  if (block == nullptr) raise(PyExc_ValueError, call, argument, " has been freed");
  return *this;
}

namespace {

using Pair = std::pair<int, int>;

nb::tuple shape_of(const Array& array) { return nb::tuple(nb::cast(array.shape)); }

Array allocate(Call call, const Shape& shape, std::string_view dtype_name, bool zeroed) {
  Array array{nullptr, nullptr, shape, choose(call, "dtype", kDtypes, dtype_name)};
  auto bytes = static_cast<std::int64_t>(bytes_of(array.dtype));
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      raise(PyExc_ValueError, call, "shape ", nb::repr(shape_of(array)).c_str(), " is ",
            extent < 0 ? "negative" : "too large");
    }
  }
  array.block = Session::current(call).allocate(call, array.bytes(), zeroed);
  array.data = array.block->data;
  return array;
}

void free_array(Array& array) {
  const Call call{"free"};
  Session& session = Session::current(call);
  static_cast<void>(array.live(call));
  array.block.reset();
  session.collect(call);
}

std::optional<Array> view_of_peer(nb::handle object, int pe) {
  const Call call{"peer"};
  const Operand ours(call, "array", object, Operand::kSymmetric | Operand::kWritten);
  Array view{Session::current(call).block_at(ours.data()), nullptr, ours.shape(), ours.dtype()};
  if (ours.size() == 0) raise(PyExc_ValueError, call, "array is empty");
  void* data = nullptr;
  run(anyshmem_peer_pointer, call, ours.data(), pe, &data);
  view.data = static_cast<std::byte*>(data);
  return view.data != nullptr ? std::optional(view) : std::nullopt;
}

std::size_t length_of(const Array& array) {
  if (array.shape.empty()) throw nb::type_error("the array has no dimensions");
  return static_cast<std::size_t>(array.shape.front());
}

/// Rows `first` to `first + count`.
Array rows_of(const Array& array, std::size_t first, std::size_t count) {
  Array rows = array.live("Array");
  if (count != 0) rows.data += first * (array.bytes() / length_of(array));
  rows.shape.front() = static_cast<std::int64_t>(count);
  return rows;
}

Array slice_of(const Array& array, const nb::slice& slice) {
  const auto [start, stop, step, count] = slice.compute(length_of(array));
  if (step != 1) raise(PyExc_ValueError, "Array", "a step of ", step, " is not contiguous");
  return rows_of(array, static_cast<std::size_t>(start), count);
}

Array row_of(const Array& array, std::int64_t index) {
  const auto length = static_cast<std::int64_t>(length_of(array));
  if (index < -length || index >= length) {
    raise(PyExc_IndexError, "Array", "index ", index, " is outside a length of ", length);
  }
  Array row = rows_of(array, static_cast<std::size_t>(index < 0 ? index + length : index), 1);
  row.shape.erase(row.shape.begin());
  return row;
}

Pair device_of(const Array& array) {
  const Heap& heap = *array.live("__dlpack__").block->heap;
  return heap.in_host_memory ? Pair(kDLCPU, 0) : Pair(kGpuMemory, heap.gpu);
}

/// What a consumer of DLPack holds. Its deleter needs no GIL, and may run after the interpreter.
template <class Managed>
struct Export {
  static constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
  static constexpr const char* kCapsule = kVersioned ? "dltensor_versioned" : "dltensor";
  Managed managed;
  Array array;
  Shape strides;

  static nb::object capsule(const Array& source, Pair device) {
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below.
    auto self = std::make_unique<Export>(Export{{}, source, Shape(source.shape.size())});
    Shape& shape = self->array.shape;
    std::exclusive_scan(shape.rbegin(), shape.rend(), self->strides.rbegin(), std::int64_t{1},
                        std::multiplies<>());
    self->managed.dl_tensor = {source.data,
                               {DLDeviceType(device.first), device.second},
                               std::int32_t(shape.size()),
                               unpack(source.dtype),
                               shape.data(),
                               self->strides.data(),
                               0};
    if constexpr (kVersioned) self->managed.version = {1, 1};  // Later ones add nothing to it.
    self->managed.manager_ctx = self.get();
    self->managed.deleter = [](Managed* managed) {
      delete static_cast<Export*>(managed->manager_ctx);
    };

    // A consumer takes the tensor over by renaming the capsule.
    PyObject* capsule = PyCapsule_New(&self->managed, kCapsule, [](PyObject* unused) {
      if (PyCapsule_IsValid(unused, kCapsule) == 0) return;
      auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(unused, kCapsule));
      managed->deleter(managed);
    });
    if (capsule == nullptr) throw nb::python_error();
    std::ignore = self.release();
    return nb::steal(capsule);
  }
};

/// DLPack's `stream`: -1 asks for no ordering, and None and 1 name the default stream.
void order_for(Call call, const Block& block, Pair device, nb::handle stream) {
  std::int64_t handle = 0;
  if (!stream.is_none() && (!nb::try_cast(stream, handle) || handle < -1)) {
    raise(PyExc_ValueError, call, "stream is ", nb::repr(stream).c_str(),
          ", but must be None, -1 or a stream's handle");
  }
  if (handle == -1) return;
  const bool on_host = device.first == kDLCPU || block.heap->gpu < 0;
  order_before(call, block,
               on_host ? std::nullopt : std::optional<std::uintptr_t>(handle == 1 ? 0 : handle));
}

nb::object to_dlpack(const Array& exported, nb::handle stream, std::optional<Pair> max_version,
                     std::optional<Pair> wanted, std::optional<bool> copy) {
  const Call call{"__dlpack__"};
  // Ordering lets other threads run, and one of them could free the original.
  const Array array = exported;  // NOLINT(performance-unnecessary-copy-initialization)
  const Pair home = device_of(array);
  const Pair device = wanted.value_or(home);
  if (copy.value_or(false)) raise(PyExc_BufferError, call, "a symmetric array is never copied");
  // The GPU also reaches a heap in host memory.
  if (device != home && device != Pair(kGpuMemory, array.block->heap->gpu)) {
    raise(PyExc_BufferError, call, "DLPack device (", device.first, ", ", device.second,
          ") cannot reach this array, which is on (", home.first, ", ", home.second, ")");
  }
  order_for(call, *array.block, device, stream);
  return max_version && max_version->first >= 1
             ? Export<DLManagedTensorVersioned>::capsule(array, device)
             : Export<DLManagedTensor>::capsule(array, device);
}

std::string describe(const Array& array) {
  return concat("<anyshmem.Array ", name_of(array.dtype), " ", nb::repr(shape_of(array)).c_str(),
                array.block == nullptr ? ", freed>" : ">");
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array", "Symmetric memory. Pass it to a library's from_dlpack().")
      .def_prop_ro("shape", &shape_of)
      .def_prop_ro("dtype", [](const Array& array) { return name_of(array.dtype); })
      .def_prop_ro("size", &Array::size)
      .def_prop_ro("nbytes", &Array::bytes)
      .def_prop_ro("address",
                   [](const Array& array) { return std::uintptr_t(array.live("Array").data); })
      .def("__len__", &length_of)
      .def("__getitem__", &row_of)
      .def("__getitem__", &slice_of)
      .def("__repr__", &describe)
      .def("__dlpack_device__", &device_of)
      .def("__dlpack__", &to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());

  module.def("_allocate", &allocate, "call"_a, "shape"_a, "dtype"_a, "zeroed"_a);
  module.def("free", &free_array, "array"_a, "Drops this reference, then collects. Collective.");
  module.def(
      "collect", [] { return Session::current("collect").collect("collect"); },
      "Frees the arrays that no PE refers to, and returns their size in bytes. Collective.");
  module.def("peer", &view_of_peer, "array"_a, "pe"_a,
             "A view of a PE's copy of the array, or None if it cannot be mapped.");
}

}  // namespace anyshmem::python
