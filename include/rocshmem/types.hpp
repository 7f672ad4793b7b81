// The types and constants of the rocSHMEM interface, and the tables from which its names are made.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/anyshmem.hpp>
#include <anyshmem/detail/typed/operations.hpp>
#include <array>

// Only named here, so that a program which does not use them is spared their headers.
struct __half;  // NOLINT(bugprone-reserved-identifier)
#if defined(__CUDACC__) || defined(ANYSHMEM_DEVICE_CUDA)
#define ANYSHMEM_BFLOAT16 __nv_bfloat16
#else
#define ANYSHMEM_BFLOAT16 __hip_bfloat16
#endif
struct ANYSHMEM_BFLOAT16;  // NOLINT(bugprone-reserved-identifier)

// NOLINTBEGIN(readability-identifier-naming): the interface sets these names.
namespace anyshmem::rocshmem_names {

/// The version of the interface, not of anyshmem.
constexpr char VERSION[] = "3.2.1";

using rocshmem_ctx_t = detail::Context;
constexpr rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = rocshmem_ctx_t::kDefault;
constexpr rocshmem_ctx_t ROCSHMEM_CTX_INVALID = rocshmem_ctx_t::kInvalid;

using rocshmem_team_t = detail::TeamHandle;
constexpr rocshmem_team_t ROCSHMEM_TEAM_WORLD = rocshmem_team_t::kWorld;
constexpr rocshmem_team_t ROCSHMEM_TEAM_SHARED = rocshmem_team_t::kShared;
/// Not rocSHMEM's: the PEs of this machine, however they reach each other.
constexpr rocshmem_team_t ROCSHMEM_TEAM_NODE = rocshmem_team_t::kMachine;
constexpr rocshmem_team_t ROCSHMEM_TEAM_INVALID = rocshmem_team_t::kInvalid;

struct rocshmem_team_config_t {
  int num_contexts;
};
enum rocshmem_team_configs { ROCSHMEM_TEAM_DEFAULT_CONFIGS, ROCSHMEM_TEAM_NUM_CONTEXTS };

constexpr std::size_t ROCSHMEM_UNIQUE_ID_BYTES = detail::host::kUniqueIdBytes;
using rocshmem_uniqueid_t = std::array<std::uint8_t, ROCSHMEM_UNIQUE_ID_BYTES>;

struct rocshmem_init_attr_t {
  std::int32_t rank;
  std::int32_t nranks;
  rocshmem_uniqueid_t uid;
  void* mpi_comm;  ///< Points at an MPI_Comm.
};
constexpr unsigned ROCSHMEM_INIT_WITH_MPI_COMM = 0;
constexpr unsigned ROCSHMEM_INIT_WITH_UNIQUEID = 1;

enum ROCSHMEM_STATUS { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum ROCSHMEM_OP {
  ROCSHMEM_SUM,
  ROCSHMEM_MAX,
  ROCSHMEM_MIN,
  ROCSHMEM_PROD,
  ROCSHMEM_AND,
  ROCSHMEM_OR,
  ROCSHMEM_XOR,
  ROCSHMEM_REPLACE
};
enum ROCSHMEM_SIGNAL_OPS { ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };
enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE,
  ROCSHMEM_CMP_GT,
  ROCSHMEM_CMP_GE,
  ROCSHMEM_CMP_LT,
  ROCSHMEM_CMP_LE
};
enum rocshmem_thread_ops {
  ROCSHMEM_THREAD_SINGLE,
  ROCSHMEM_THREAD_FUNNELED,
  ROCSHMEM_THREAD_WG_FUNNELED,
  ROCSHMEM_THREAD_SERIALIZED,
  ROCSHMEM_THREAD_MULTIPLE
};

// Context options are hints, and every context here is as fast as they could make it.
constexpr int ROCSHMEM_CTX_ZERO = 0, ROCSHMEM_CTX_NOSTORE = 1, ROCSHMEM_CTX_SERIALIZED = 2,
              ROCSHMEM_CTX_WG_PRIVATE = 4, ROCSHMEM_CTX_SHARED = 8;

// Programs size their work arrays by these. The library never touches those arrays.
constexpr std::size_t ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE = 1024, ROCSHMEM_BARRIER_SYNC_SIZE = 256,
                      ROCSHMEM_REDUCE_SYNC_SIZE = 256, ROCSHMEM_BCAST_SYNC_SIZE = 256,
                      ROCSHMEM_ALLTOALL_SYNC_SIZE = 257, ROCSHMEM_FCOLLECT_SYNC_SIZE = 257;
constexpr long ROCSHMEM_SYNC_VALUE = 0;

}  // namespace anyshmem::rocshmem_names
// NOLINTEND(readability-identifier-naming)

// The names are made inside anyshmem, so that `using namespace rocshmem` brings in nothing else.
namespace rocshmem {
using namespace anyshmem::rocshmem_names;  // NOLINT(google-build-using-namespace)
}

namespace anyshmem::detail {

/// What the library computes with in place of T.
template <class T>
struct ElementOf {
  using Type = T;
};
template <>
struct ElementOf<__half> {
  using Type = Half;
};
template <>
struct ElementOf<ANYSHMEM_BFLOAT16> {
  using Type = Bfloat16;
};
template <>
struct ElementOf<long long> {
  using Type = long;
};
template <class T>
using Element = typename ElementOf<T>::Type;

/// Keeps a value argument out of template deduction, so that it converts to the pointer's type.
template <class T>
using Value = std::enable_if_t<true, T>;

}  // namespace anyshmem::detail

// The type tables. A row is X(parameter, type, prefix): it makes a function template over one
// parameter, which defaults to the type, so the compiler does no work for the thousands of names
// that a program leaves unused. The row with no prefix gives the generic forms, such as
// rocshmem_put<T>.
// clang-format off
#define ANYSHMEM_GENERIC(X) X(class T, T, )
#define ANYSHMEM_ROW(X, type, name) X(class T = type, type, name##_)
#define ANYSHMEM_SIGNED(X) \
  ANYSHMEM_ROW(X, int, int) ANYSHMEM_ROW(X, long, long) ANYSHMEM_ROW(X, long long, longlong)
#define ANYSHMEM_UNSIGNED(X) ANYSHMEM_ROW(X, unsigned, uint) ANYSHMEM_ROW(X, unsigned long, ulong) \
  ANYSHMEM_ROW(X, unsigned long long, ulonglong) ANYSHMEM_ROW(X, std::uint64_t, uint64)
#define ANYSHMEM_REAL(X) ANYSHMEM_ROW(X, float, float) ANYSHMEM_ROW(X, double, double)
#define ANYSHMEM_RMA_TYPES(X) ANYSHMEM_GENERIC(X) ANYSHMEM_SIGNED(X) ANYSHMEM_UNSIGNED(X) \
  ANYSHMEM_REAL(X) ANYSHMEM_ROW(X, char, char) ANYSHMEM_ROW(X, signed char, schar) \
  ANYSHMEM_ROW(X, short, short) ANYSHMEM_ROW(X, unsigned char, uchar) \
  ANYSHMEM_ROW(X, unsigned short, ushort)
#define ANYSHMEM_BITWISE_TYPES(X) ANYSHMEM_GENERIC(X) ANYSHMEM_UNSIGNED(X) \
  ANYSHMEM_ROW(X, std::int32_t, int32) ANYSHMEM_ROW(X, std::int64_t, int64) \
  ANYSHMEM_ROW(X, std::uint32_t, uint32)
#define ANYSHMEM_STANDARD_TYPES(X) ANYSHMEM_BITWISE_TYPES(X) ANYSHMEM_SIGNED(X) \
  ANYSHMEM_ROW(X, std::size_t, size) ANYSHMEM_ROW(X, std::ptrdiff_t, ptrdiff)
#define ANYSHMEM_EXTENDED_TYPES(X) ANYSHMEM_STANDARD_TYPES(X) ANYSHMEM_REAL(X)
#define ANYSHMEM_INTEGER_REDUCTION_TYPES(X) \
  ANYSHMEM_GENERIC(X) ANYSHMEM_SIGNED(X) ANYSHMEM_ROW(X, short, short)
#define ANYSHMEM_REDUCTION_TYPES(X) ANYSHMEM_INTEGER_REDUCTION_TYPES(X) ANYSHMEM_REAL(X) \
  ANYSHMEM_ROW(X, __half, half) ANYSHMEM_ROW(X, ANYSHMEM_BFLOAT16, bfloat16)
// clang-format on
