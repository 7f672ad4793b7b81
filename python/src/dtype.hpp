// Element types: their names, and the way from one of them to a C++ type.
#pragma once

#include <nanobind/ndarray.h>

#include <anyshmem/detail/coll/arithmetic.hpp>
#include <string>
#include <string_view>

#include "errors.hpp"

namespace anyshmem::python {

using Dtype = nb::dlpack::dtype;

template <class T>
inline constexpr Dtype kDtypeOf = nb::dtype<T>();
template <>
inline constexpr Dtype kDtypeOf<detail::Half>{2, 16, 1};
template <>
inline constexpr Dtype kDtypeOf<detail::Bfloat16>{4, 16, 1};

inline constexpr Choice<Dtype> kDtypes[] = {
    {"bool", kDtypeOf<bool>},
    {"int8", kDtypeOf<std::int8_t>},
    {"int16", kDtypeOf<std::int16_t>},
    {"int32", kDtypeOf<std::int32_t>},
    {"int64", kDtypeOf<std::int64_t>},
    {"uint8", kDtypeOf<std::uint8_t>},
    {"uint16", kDtypeOf<std::uint16_t>},
    {"uint32", kDtypeOf<std::uint32_t>},
    {"uint64", kDtypeOf<std::uint64_t>},
    {"float16", kDtypeOf<detail::Half>},
    {"bfloat16", kDtypeOf<detail::Bfloat16>},
    {"float32", kDtypeOf<float>},
    {"float64", kDtypeOf<double>},
    {"complex64", {5, 64, 1}},
    {"complex128", {5, 128, 1}},
    {"float8_e4m3fn", {10, 8, 1}},
    {"float8_e5m2", {12, 8, 1}},
};

inline std::size_t bytes_of(Dtype dtype) { return std::size_t{dtype.bits} * dtype.lanes / 8; }

inline std::string name_of(Dtype dtype) {
  for (const auto& [name, known] : kDtypes) {
    if (known == dtype) return std::string(name);
  }
  return concat("DLPack type ", +dtype.code, " of ", dtype.bits * dtype.lanes, " bits");
}

/// Returns `visit(T{})` for the one of the types that `dtype` is.
template <class First, class... Others, class Visit>
auto with_type(Call call, const char* argument, Dtype dtype, Visit visit) {
  decltype(visit(First{})) result{};
  const auto matches = [&]<class T>(T zero) {
    if (dtype == kDtypeOf<T>) result = visit(zero);
    return dtype == kDtypeOf<T>;
  };
  if (!(matches(First{}) || ... || matches(Others{}))) {
    raise(PyExc_TypeError, call, argument, " has dtype ", name_of(dtype), ", but must have one of ",
          (name_of(kDtypeOf<First>) + ... + (", " + name_of(kDtypeOf<Others>))));
  }
  return result;
}

/// A Python number as an element, if it is one exactly or T is a floating type.
template <class T>
T element_from(Call call, const char* argument, nb::handle number) {
  nb::object exact = nb::borrow(number);
  if constexpr (std::is_integral_v<T>) {
    exact = nb::steal(PyNumber_Index(number.ptr()));
    if (!exact.is_valid()) PyErr_Clear();
  }
  T element{};
  if (!exact.is_valid() || !nb::try_cast(exact, element)) {
    raise(PyExc_ValueError, call, argument, " is ", nb::repr(number).c_str(), ", which ",
          name_of(kDtypeOf<T>), " cannot hold");
  }
  return element;
}

}  // namespace anyshmem::python
