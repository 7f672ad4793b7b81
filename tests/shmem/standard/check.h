// The frame of the tests of the standard. They use nothing but OpenSHMEM, so that another library
// can run them too.
#pragma once

#include <shmemx.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/// False for Open MPI 4, which has OpenSHMEM 1.4.
#define HAS_TEAMS (SHMEM_MINOR_VERSION >= 5)

enum { kMaxPes = 8 };

/// This PE, the number of PEs, and the neighbours in a ring.
extern int me, n_pes, left, right;

void enrol(const char* name, void (*run)(void));

/// Every PE runs a test, between two barriers.
#define TEST(name)                                                                    \
  static void name(void);                                                             \
  __attribute__((constructor)) static void name##_enrol(void) { enrol(#name, name); } \
  static void name(void)

/// Ends the job if the values differ. Else `seen` goes into the digest that the test prints.
void expect_equal(long double seen, long double wanted, const char* text, const char* file,
                  int line);
#define EXPECT_EQ(seen, wanted) expect_equal(seen, wanted, #seen, __FILE__, __LINE__)
#define EXPECT(condition) expect_equal(!!(condition), 1, #condition, __FILE__, __LINE__)

#define FOR(i, count) for (int i = 0; i < (int)(count); ++i)

// The standard's type tables, written out again to check the header's.
// clang-format off
#define BITWISE_AMO_TYPES(X) X(unsigned, uint) X(unsigned long, ulong) \
  X(unsigned long long, ulonglong) X(int32_t, int32) X(int64_t, int64) X(uint32_t, uint32) \
  X(uint64_t, uint64)
#define SIGNED_TYPES(X) X(int, int) X(long, long) X(long long, longlong)
#define REAL_TYPES(X) X(float, float) X(double, double)
#define AMO_TYPES(X) BITWISE_AMO_TYPES(X) SIGNED_TYPES(X) X(size_t, size) X(ptrdiff_t, ptrdiff)
#define NARROW_BITWISE_TYPES(X) X(unsigned char, uchar) X(unsigned short, ushort) X(int8_t, int8) \
  X(int16_t, int16) X(uint8_t, uint8) X(uint16_t, uint16)
#define RMA_TYPES(X) AMO_TYPES(X) NARROW_BITWISE_TYPES(X) REAL_TYPES(X) X(char, char) \
  X(signed char, schar) X(short, short) X(long double, longdouble)
#define SIZES(X) X(8) X(16) X(32) X(64) X(128)
// clang-format on
