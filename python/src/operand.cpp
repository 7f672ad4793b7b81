#include "operand.hpp"

#include <algorithm>
#include <unordered_map>

#include "bindings.hpp"

namespace anyshmem::python {
namespace {

/// How to reach the arrays of some type.
struct Access {
  DLPackDLTensorFromPyObjectNoSync describe = nullptr;  ///< It runs no Python, so it is fast.
  bool has_lazy_views = false;
  bool is_cupy = false;
  bool may_be_on_gpu = false;
};

Access find_access(nb::handle type) {
  constexpr const char* kExchangeCapsule = "dlpack_exchange_api";
  Access access;
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kExchangeCapsule) != 0) {
    auto* api = static_cast<DLPackExchangeAPIHeader*>(
        PyCapsule_GetPointer(capsule.ptr(), kExchangeCapsule));
    while (api != nullptr && api->version.major != DLPACK_MAJOR_VERSION) api = api->prev_api;
    if (api != nullptr)
      access.describe = reinterpret_cast<DLPackExchangeAPI*>(api)->dltensor_from_py_object_no_sync;
  }
  access.has_lazy_views = nb::hasattr(type, "is_conj") && nb::hasattr(type, "is_neg");
  access.is_cupy = cupy::is_array_type(type);
  access.may_be_on_gpu = nb::hasattr(type, "__dlpack_device__");
  return access;
}

Access access_to(nb::handle object) {
  static std::unordered_map<PyObject*, Access> known;
  const nb::handle type = object.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  const Access access = find_access(type);
  known.emplace(type.inc_ref().ptr(), access);  // The reference reserves the address.
  return access;
}

bool is_gpu_memory(std::int32_t device_type) {
  return device_type == kDLCUDA || device_type == kDLROCM || device_type == kDLCUDAManaged;
}

/// PyTorch conjugates and negates lazily, by a flag that its C interface leaves out. The only
/// negated view that is contiguous is of one imaginary part.
void require_resolved(Call call, const char* name, nb::handle tensor, Dtype dtype,
                      std::size_t size) {
  const bool is_complex = unpack(dtype).code == kDLComplex;
  if (!is_complex && (unpack(dtype).code != kDLFloat || size != 1)) return;
  // These strings are never released, since they outlive the interpreter.
  static const nb::handle is_conj = PyUnicode_InternFromString("is_conj");
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  if (tensor.attr(is_complex ? is_conj : is_neg)().is(Py_True)) {
    raise(PyExc_ValueError, call, name, " is a lazy view whose memory holds other values; use ",
          is_complex ? "resolve_conj()" : "resolve_neg()");
  }
}

}  // namespace

Operand::Operand(Call call, const char* name, nb::handle object, unsigned needs)
    : call_(call), name_(name) {
  Session::current(call);
  static auto* const array_type = reinterpret_cast<PyTypeObject*>(nb::type<Array>().ptr());
  if (PyObject_TypeCheck(object.ptr(), array_type) && nb::inst_ready(object)) {
    take(nb::inst_ptr<Array>(object)->live(call, name));
  } else {
    take_foreign(object, (needs & kWritten) != 0);
  }
  if ((needs & kSingle) != 0 && size_ != 1) {
    raise(PyExc_ValueError, call, name, " has ", size_, " elements, but must have one; index it");
  }
  if (bytes() == 0 || anyshmem_is_symmetric(data_, bytes())) {
    can_queue_ = true;
  } else if ((needs & kSymmetric) != 0) {
    raise(PyExc_ValueError, call, name,
          " is not symmetric: it must be this PE's own copy of an array that anyshmem.empty() or "
          "zeros() made in this job");
  }
}

void Operand::take(const Array& array) {
  block_ = array.block;
  data_ = array.data;
  dtype_ = array.dtype;
  shape_ = array.shape;
  size_ = array.size();
  can_queue_ = true;
}

void Operand::take(const DLTensor& tensor) {
  data_ = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  dtype_ = dtype_of(tensor.dtype);
  shape_ = {tensor.shape, static_cast<std::size_t>(tensor.ndim)};
  bool contiguous = true;
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    if (tensor.strides != nullptr && shape_[axis] != 1 &&
        std::cmp_not_equal(tensor.strides[axis], size_)) {
      contiguous = false;
    }
    size_ *= static_cast<std::size_t>(shape_[axis]);
  }
  if (!contiguous && size_ != 0) {
    raise(PyExc_ValueError, call_, name_, " is not contiguous in row-major order");
  }
  if (bits_of(dtype_) % 8 != 0) {
    raise(PyExc_TypeError, call_, name_, " has elements that are not whole bytes");
  }

  const int gpu = Session::current(call_).gpu();
  can_queue_ = is_gpu_memory(tensor.device.device_type);
  if (can_queue_ && gpu < 0) {
    raise(PyExc_ValueError, call_, name_, " is on a GPU, but this job runs on the cpu device");
  }
  if (can_queue_ && tensor.device.device_type == kGpuMemory && tensor.device.device_id != gpu) {
    raise(PyExc_ValueError, call_, name_, " is on GPU ", tensor.device.device_id,
          ", but this PE runs on GPU ", gpu);
  }
}

void Operand::take_foreign(nb::handle object, bool written) {
  const Access access = access_to(object);
  DLTensor tensor;
  if (access.describe != nullptr) {
    if (access.describe(object.ptr(), &tensor) != 0) throw nb::python_error();
    take(tensor);
    if (access.has_lazy_views) require_resolved(call_, name_, object, dtype_, size_);
    return;
  }
  if (access.is_cupy && cupy::describe(object, Session::current(call_).gpu(), tensor, extents_)) {
    take(tensor);
    return;
  }

  // Unless told -1, a library makes another stream wait for its own, which would break a capture.
  nb::object source = nb::borrow(object);
  if (access.may_be_on_gpu &&
      is_gpu_memory(nb::cast<std::int32_t>(nb::int_(object.attr("__dlpack_device__")()[0])))) {
    source = object.attr("__dlpack__")("stream"_a = -1);
  } else if (!access.may_be_on_gpu && PyObject_CheckBuffer(object.ptr()) != 0) {
    // nanobind needs the strides, which ctypes leaves out and a memoryview fills in.
    source = nb::steal(PyMemoryView_FromObject(object.ptr()));
    if (!source.is_valid()) throw nb::python_error();
  }
  nb::ndarray<> writable;
  if (written && nb::try_cast(source, writable, false)) {
    imported_ = nb::ndarray<nb::ro>(writable);
  } else if (source.is_none() || !nb::try_cast(source, imported_, false)) {
    raise(PyExc_TypeError, call_, name_, " has type ", nb::inst_name(object).c_str(),
          ", but must be an array of numbers that offers DLPack or the buffer protocol");
  } else if (written) {
    raise(PyExc_ValueError, call_, name_, " is read-only");
  }
  take({const_cast<void*>(imported_.data()),
        {DLDeviceType(imported_.device_type()), imported_.device_id()},
        static_cast<std::int32_t>(imported_.ndim()),
        std::bit_cast<DLDataType>(imported_.dtype()),
        const_cast<std::int64_t*>(imported_.shape_ptr()),
        const_cast<std::int64_t*>(imported_.stride_ptr()),
        0});
}

void Operand::require_dtype(std::span<const Dtype> allowed) const {
  if (std::ranges::find(allowed, dtype_) != allowed.end()) return;
  std::string names;
  for (const Dtype dtype : allowed) names += (names.empty() ? "" : ", ") + name_of(dtype);
  raise(PyExc_TypeError, call_, name_, " has dtype ", name_of(dtype_), ", but must have one of ",
        names);
}

void Operand::require_dtype_of(const Operand& other) const {
  if (dtype_ != other.dtype_) {
    raise(PyExc_TypeError, call_, name_, " has dtype ", name_of(dtype_), ", but ", other.name_,
          " has ", name_of(other.dtype_));
  }
}

void Operand::require_like(const Operand& other, std::size_t times) const {
  require_dtype_of(other);
  if (size_ != other.size_ * times) {
    raise(PyExc_ValueError, call_, name_, " has ", size_, " elements, but must have ",
          other.size_ * times, ", since ", other.name_, " has ", other.size_,
          times == 1 ? "" : concat(" and the team has ", times, " PEs"));
  }
}

void Operand::require_apart(const Operand& other, bool may_coincide) const {
  const auto ours = std::uintptr_t(data_);
  const auto theirs = std::uintptr_t(other.data_);
  if (ours < theirs + other.bytes() && theirs < ours + bytes() &&
      (!may_coincide || ours != theirs)) {
    raise(PyExc_ValueError, call_, name_, " and ", other.name_, " overlap");
  }
}

}  // namespace anyshmem::python
