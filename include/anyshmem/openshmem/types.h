// The sets of types that OpenSHMEM has.
//
// <table>_TYPES has the types that the language tells apart, among which a generic name chooses;
// <table>_ALIASES has the table's other names for them.
#pragma once

#include <anyshmem/detail/typed/types.h>

// To C++ these are an extension.
__extension__ typedef float _Complex anyshmem_complexf;
__extension__ typedef double _Complex anyshmem_complexd;

// clang-format off
#define ANYSHMEM_C_COMPLEX(X, ...) \
  X(__VA_ARGS__, anyshmem_complexf, _complexf) X(__VA_ARGS__, anyshmem_complexd, _complexd)

#define ANYSHMEM_C_BITWISE_AMO_TYPES(X, ...) ANYSHMEM_UNSIGNED(X, __VA_ARGS__) \
  ANYSHMEM_SIZED_SIGNED(X, __VA_ARGS__)
#define ANYSHMEM_C_BITWISE_AMO_ALIASES(X, ...) ANYSHMEM_SIZED_UNSIGNED(X, __VA_ARGS__)

#define ANYSHMEM_C_AMO_TYPES(X, ...) \
  ANYSHMEM_SIGNED(X, __VA_ARGS__) ANYSHMEM_UNSIGNED(X, __VA_ARGS__)
#define ANYSHMEM_C_AMO_ALIASES(X, ...) ANYSHMEM_C_BITWISE_AMO_ALIASES(X, __VA_ARGS__) \
  ANYSHMEM_SIZED_SIGNED(X, __VA_ARGS__) ANYSHMEM_SIZES(X, __VA_ARGS__)

#define ANYSHMEM_C_EXTENDED_AMO_TYPES(X, ...) \
  ANYSHMEM_C_AMO_TYPES(X, __VA_ARGS__) ANYSHMEM_REAL(X, __VA_ARGS__)
#define ANYSHMEM_C_EXTENDED_AMO_ALIASES ANYSHMEM_C_AMO_ALIASES

#define ANYSHMEM_C_WAIT_TYPES(X, ...) ANYSHMEM_C_AMO_TYPES(X, __VA_ARGS__) \
  ANYSHMEM_SHORTS(X, __VA_ARGS__)
#define ANYSHMEM_C_WAIT_ALIASES ANYSHMEM_C_AMO_ALIASES

#define ANYSHMEM_C_RMA_TYPES(X, ...) ANYSHMEM_C_WAIT_TYPES(X, __VA_ARGS__) \
  ANYSHMEM_CHARS(X, __VA_ARGS__) ANYSHMEM_REAL(X, __VA_ARGS__) X(__VA_ARGS__, long double, _longdouble)
#define ANYSHMEM_C_RMA_ALIASES(X, ...) ANYSHMEM_C_AMO_ALIASES(X, __VA_ARGS__) \
  ANYSHMEM_SIZED_NARROW(X, __VA_ARGS__)

#define ANYSHMEM_C_SUM_TYPES(X, ...) \
  ANYSHMEM_C_RMA_TYPES(X, __VA_ARGS__) ANYSHMEM_C_COMPLEX(X, __VA_ARGS__)
#define ANYSHMEM_C_SUM_ALIASES ANYSHMEM_C_RMA_ALIASES

#define ANYSHMEM_C_BITWISE_TYPES(X, ...) ANYSHMEM_C_BITWISE_AMO_TYPES(X, __VA_ARGS__) \
  X(__VA_ARGS__, unsigned char, _uchar) X(__VA_ARGS__, unsigned short, _ushort) \
  X(__VA_ARGS__, int8_t, _int8) X(__VA_ARGS__, int16_t, _int16)
#define ANYSHMEM_C_BITWISE_ALIASES(X, ...) ANYSHMEM_C_BITWISE_AMO_ALIASES(X, __VA_ARGS__) \
  X(__VA_ARGS__, uint8_t, _uint8) X(__VA_ARGS__, uint16_t, _uint16) X(__VA_ARGS__, size_t, _size)

// For the reductions over active sets.
#define ANYSHMEM_C_SET_BITWISE_TYPES(X, ...) \
  X(__VA_ARGS__, short, _short) ANYSHMEM_SIGNED(X, __VA_ARGS__)
#define ANYSHMEM_C_SET_ORDERED_TYPES(X, ...) ANYSHMEM_C_SET_BITWISE_TYPES(X, __VA_ARGS__) \
  ANYSHMEM_REAL(X, __VA_ARGS__) X(__VA_ARGS__, long double, _longdouble)
#define ANYSHMEM_C_SET_SUM_TYPES(X, ...) \
  ANYSHMEM_C_SET_ORDERED_TYPES(X, __VA_ARGS__) ANYSHMEM_C_COMPLEX(X, __VA_ARGS__)
// clang-format on
