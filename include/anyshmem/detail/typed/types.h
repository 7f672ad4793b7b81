// The rows from which every interface makes its sets of types, in C and C++. A table calls
// X(..., type, name) for each row. A name starts with an underscore, so that no macro of the
// program's can replace it.
#pragma once

#include <stddef.h>
#include <stdint.h>

// clang-format off
#define ANYSHMEM_SIGNED(X, ...) \
  X(__VA_ARGS__, int, _int) X(__VA_ARGS__, long, _long) X(__VA_ARGS__, long long, _longlong)
#define ANYSHMEM_UNSIGNED(X, ...) X(__VA_ARGS__, unsigned, _uint) \
  X(__VA_ARGS__, unsigned long, _ulong) X(__VA_ARGS__, unsigned long long, _ulonglong)
#define ANYSHMEM_REAL(X, ...) X(__VA_ARGS__, float, _float) X(__VA_ARGS__, double, _double)
#define ANYSHMEM_SHORTS(X, ...) X(__VA_ARGS__, short, _short) X(__VA_ARGS__, unsigned short, _ushort)
#define ANYSHMEM_CHARS(X, ...) X(__VA_ARGS__, char, _char) X(__VA_ARGS__, signed char, _schar) \
  X(__VA_ARGS__, unsigned char, _uchar)

// These are other names for types above.
#define ANYSHMEM_SIZED_SIGNED(X, ...) X(__VA_ARGS__, int32_t, _int32) X(__VA_ARGS__, int64_t, _int64)
#define ANYSHMEM_SIZED_UNSIGNED(X, ...) \
  X(__VA_ARGS__, uint32_t, _uint32) X(__VA_ARGS__, uint64_t, _uint64)
#define ANYSHMEM_SIZES(X, ...) X(__VA_ARGS__, size_t, _size) X(__VA_ARGS__, ptrdiff_t, _ptrdiff)
#define ANYSHMEM_SIZED_NARROW(X, ...) X(__VA_ARGS__, int8_t, _int8) X(__VA_ARGS__, int16_t, _int16) \
  X(__VA_ARGS__, uint8_t, _uint8) X(__VA_ARGS__, uint16_t, _uint16)
// clang-format on
