// Element types: their names, and the conversion between Python's numbers and elements.
#pragma once

#include <dlpack/dlpack.h>

#include <bit>

#include "errors.hpp"

namespace anyshmem::python {

/// A dtype of the library, such as ANYSHMEM_I32. Lanes beyond the first count from bit 16 up.
using Dtype = int;

constexpr Dtype dtype_of(DLDataType type) {
  return (type.lanes - 1) << 16 | type.code << 8 | type.bits;
}
constexpr DLDataType unpack(Dtype dtype) {
  return {std::uint8_t(dtype >> 8), std::uint8_t(dtype), std::uint16_t((dtype >> 16) + 1)};
}
inline std::size_t bits_of(Dtype dtype) {
  return std::size_t{unpack(dtype).bits} * unpack(dtype).lanes;
}
inline std::size_t bytes_of(Dtype dtype) { return bits_of(dtype) / 8; }

// clang-format off
inline constexpr Choice<Dtype> kDtypes[] = {
    {"bool", dtype_of({kDLBool, 8, 1})},
    {"int8", ANYSHMEM_I8}, {"int16", ANYSHMEM_I16}, {"int32", ANYSHMEM_I32},
    {"int64", ANYSHMEM_I64}, {"uint8", ANYSHMEM_U8}, {"uint16", ANYSHMEM_U16},
    {"uint32", ANYSHMEM_U32}, {"uint64", ANYSHMEM_U64}, {"float16", ANYSHMEM_F16},
    {"bfloat16", ANYSHMEM_BF16}, {"float32", ANYSHMEM_F32}, {"float64", ANYSHMEM_F64},
    {"complex64", dtype_of({kDLComplex, 64, 1})}, {"complex128", dtype_of({kDLComplex, 128, 1})},
    {"float8_e4m3fn", dtype_of({kDLFloat8_e4m3fn, 8, 1})},
    {"float8_e5m2", dtype_of({kDLFloat8_e5m2, 8, 1})}};
// clang-format on

inline std::string name_of(Dtype dtype) {
  for (const auto& [name, known] : kDtypes) {
    if (known == dtype) return std::string(name);
  }
  return concat("DLPack type ", +unpack(dtype).code, " of ", bits_of(dtype), " bits");
}

/// Converts a Python number to an element's bits. An integer type must hold the number exactly.
inline std::uint64_t element_from(Call call, const char* argument, nb::handle number,
                                  Dtype dtype = ANYSHMEM_U64) {
  if (dtype == ANYSHMEM_F32) {
    if (float value = 0; nb::try_cast(number, value)) return std::bit_cast<std::uint32_t>(value);
  } else if (dtype == ANYSHMEM_F64) {
    if (double value = 0; nb::try_cast(number, value)) return std::bit_cast<std::uint64_t>(value);
  } else if (const nb::object exact = nb::steal(PyNumber_Index(number.ptr()))) {
    const std::size_t spare = 64 - bits_of(dtype);
    const auto fits = [&](auto& value) {
      return nb::try_cast(exact, value) && value << spare >> spare == value;
    };
    if (std::int64_t value = 0; unpack(dtype).code == kDLInt && fits(value)) return value;
    if (std::uint64_t value = 0; unpack(dtype).code == kDLUInt && fits(value)) return value;
  }
  PyErr_Clear();
  raise(PyExc_ValueError, call, argument, " is ", nb::repr(number).c_str(), ", which ",
        name_of(dtype), " cannot hold");
}

inline nb::object number_from(std::uint64_t element, Dtype dtype) {
  if (dtype == ANYSHMEM_F32) return nb::cast(std::bit_cast<float>(std::uint32_t(element)));
  if (dtype == ANYSHMEM_F64) return nb::cast(std::bit_cast<double>(element));
  if (unpack(dtype).code == kDLUInt) return nb::cast(element);
  const std::size_t spare = 64 - bits_of(dtype);
  return nb::cast(std::int64_t(element << spare) >> spare);
}

}  // namespace anyshmem::python
