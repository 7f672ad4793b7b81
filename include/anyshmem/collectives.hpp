// Collectives on a stream, on any memory that kernels can reach. Each is one launch, which a graph
// can capture. They return 0, or follow ANYSHMEM_ON_ERROR.
//
// `team` is a rocshmem_team_t. A count is that of a member's part where an array has parts.
#pragma once

#include <anyshmem/binding.h>
#include <rocshmem/rocshmem.hpp>

namespace anyshmem {

enum class Op {
  kSum = ANYSHMEM_ADD,
  kAvg = ANYSHMEM_AVERAGE,
  kMax = ANYSHMEM_MAX,
  kMin = ANYSHMEM_MIN,
  kProd = ANYSHMEM_MULTIPLY,
  kAnd = ANYSHMEM_AND,
  kOr = ANYSHMEM_OR,
  kXor = ANYSHMEM_XOR,
};

struct TeamOptions {
  int multiprocessors = 0;  ///< The most that a call may use, or 0 for no cap.
  double timeout_s = 0;     ///< 0 leaves it to ANYSHMEM_TIMEOUT.
};

/// Rows of equal length, in which the members' parts follow each other.
template <class T, class Count>
struct Rows {
  T* data;
  std::size_t capacity;  ///< In rows.
  Count* counts;         ///< The rows of each member's part. Only kernels touch them.
};

namespace detail {

/// DLPack's code for T. Anything else travels as bytes.
template <class T, class Core = Element<T>>
inline constexpr int kDtypeOf = std::is_same_v<Core, Bfloat16> ? ANYSHMEM_BF16
                                : std::is_same_v<Core, Half> || std::is_floating_point_v<Core>
                                    ? 0x200 | sizeof(Core) * 8
                                : std::is_integral_v<Core>
                                    ? std::is_unsigned_v<Core> << 8 | sizeof(Core) * 8
                                    : 0;

template <class T>
inline constexpr int kTravelsAs = kDtypeOf<T> != 0 ? kDtypeOf<T> : ANYSHMEM_U8;

template <class T>
std::size_t travelling_count(std::size_t count) {
  return kDtypeOf<T> != 0 ? count : bytes_in<T>(count);
}

inline anyshmem_team team_code(rocshmem::rocshmem_team_t team) {
  return anyshmem_team(ANYSHMEM_ROC_TEAM_OF(team));
}

// What stream 0 means is chosen for each file that is compiled, so what depends on it is static.
static inline anyshmem_stream stream_code(hipStream_t stream) {
  return reinterpret_cast<anyshmem_stream>(ANYSHMEM_STREAM);
}

template <class T>
static int on_channels(const char* call, rocshmem::rocshmem_team_t team, int kind, T* dest,
                       const T* source, std::size_t count, Op op, int root, hipStream_t stream) {
  const anyshmem_collective_args args{
      kind, kTravelsAs<T>, dest, source, travelling_count<T>(count), int(op), root, true};
  return anyshmem_collective(call, team_code(team), &args, stream_code(stream));
}

}  // namespace detail

/// Gives a team its scratch space, and waits until all its members have called. The first call
/// below does that otherwise. Calling it again changes the options.
inline int prepare_team(rocshmem::rocshmem_team_t team, TeamOptions options = {}) {
  return anyshmem_prepare_team("anyshmem::prepare_team", detail::team_code(team),
                               options.multiprocessors, options.timeout_s);
}

template <class T>
static int all_reduce(rocshmem::rocshmem_team_t team, T* dest, const T* source, std::size_t count,
                      Op op, hipStream_t stream) {
  static_assert(detail::kDtypeOf<T> != 0, "only numbers can be reduced");
  return detail::on_channels("anyshmem::all_reduce", team, ANYSHMEM_REDUCE, dest, source, count, op,
                             0, stream);
}

/// Combines part i of the members' sources in member i's `dest`.
template <class T>
static int reduce_scatter(rocshmem::rocshmem_team_t team, T* dest, const T* source,
                          std::size_t count, Op op, hipStream_t stream) {
  static_assert(detail::kDtypeOf<T> != 0, "only numbers can be reduced");
  return detail::on_channels("anyshmem::reduce_scatter", team, ANYSHMEM_REDUCE_SCATTER, dest,
                             source, count, op, 0, stream);
}

template <class T>
static int all_gather(rocshmem::rocshmem_team_t team, T* dest, const T* source, std::size_t count,
                      hipStream_t stream) {
  return detail::on_channels("anyshmem::all_gather", team, ANYSHMEM_FCOLLECT, dest, source, count,
                             Op::kSum, 0, stream);
}

template <class T>
static int alltoall(rocshmem::rocshmem_team_t team, T* dest, const T* source, std::size_t count,
                    hipStream_t stream) {
  return detail::on_channels("anyshmem::alltoall", team, ANYSHMEM_ALLTOALL, dest, source, count,
                             Op::kSum, 0, stream);
}

template <class T>
static int broadcast(rocshmem::rocshmem_team_t team, T* dest, const T* source, std::size_t count,
                     int root, hipStream_t stream) {
  return detail::on_channels("anyshmem::broadcast", team, ANYSHMEM_BROADCAST, dest, source, count,
                             Op::kSum, root, stream);
}

/// Sends each member its part of `source`. The counts of `dest` are written, not read.
template <class T>
static int alltoallv(rocshmem::rocshmem_team_t team, Rows<T, std::int64_t> dest,
                     Rows<const detail::Value<T>, const std::int64_t> source,
                     std::size_t row_elements, hipStream_t stream) {
  const anyshmem_rows to{dest.data, dest.capacity, dest.counts};
  const anyshmem_rows from{const_cast<T*>(source.data), source.capacity,
                           const_cast<std::int64_t*>(source.counts)};
  return anyshmem_alltoall_rows("anyshmem::alltoallv", detail::team_code(team), &to, &from,
                                detail::kTravelsAs<T>, detail::travelling_count<T>(row_elements),
                                false, detail::stream_code(stream));
}

/// Adds the sum of the members' sources to `residual`, and puts the RMSNorm of that in `dest`.
template <class T>
static int all_reduce_rms_norm(rocshmem::rocshmem_team_t team, T* dest, const T* source,
                               T* residual, const T* weight, std::size_t rows, std::size_t columns,
                               float epsilon, hipStream_t stream) {
  const anyshmem_norm_args args{
      detail::kDtypeOf<T>, dest, source, residual, weight, rows, columns, epsilon};
  return anyshmem_reduce_rms_norm("anyshmem::all_reduce_rms_norm", detail::team_code(team), &args,
                                  detail::stream_code(stream));
}

}  // namespace anyshmem
