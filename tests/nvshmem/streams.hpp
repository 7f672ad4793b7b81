// The calls on a stream that count in elements.
#pragma once

#include "support.hpp"

namespace test::streams {

inline void move_values_and_elements() {
  const Array<char> chars(3);
  const Array<double> doubles(numbered<double>(8, me()));
  nvshmemx_char_p_on_stream(chars.at(1), char(me() + 1), next(), nullptr);
  nvshmemx_put128_nbi_on_stream(doubles.at(4), doubles.at(), 1, next(), nullptr);
  nvshmemx_quiet_on_stream(nullptr);
  EXPECT(nvshmemx_double_g_on_stream(doubles.at(5), next(), nullptr) == me() * 61 + 2);
  EXPECT(chars.read() == std::vector<char>{0, char(previous() + 1), 0});
  std::vector<double> expected = numbered<double>(8, me());
  expected[5] = (expected[4] = previous() * 61 + 1) + 1;
  EXPECT(doubles.read() == expected);
}

/// Each wait would pass at once if it took the wrong sign, width or variable. A copy behind it then
/// misses what the peer has put before.
inline void wait_for_their_variables() {
  const Array<short> flags({7, 7, 7});
  const Array<int> ignored({0, 1, 0});
  const Array<unsigned> counts({0, 0});
  const Array<unsigned> wanted({1, 0x8000'0000});
  const Array<uint64_t> signal(1);
  const Array<short> seen(4);
  cudaStream_t stream = nullptr;
  EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  nvshmemx_short_wait_until_all_on_stream(flags.at(), 3, ignored.at(), NVSHMEM_CMP_LE, -1, stream);
  nvshmemx_short_get_on_stream(seen.at(), flags.at(), 3, me(), stream);
  nvshmemx_uint_wait_until_all_vector_on_stream(counts.at(), 2, nullptr, NVSHMEM_CMP_GE,
                                                wanted.at(), stream);
  nvshmemx_get16_on_stream(seen.at(3), counts.at(1), 1, me(), stream);
  nvshmemx_signal_op_on_stream(signal.at(), 2, NVSHMEM_SIGNAL_ADD, next(), stream);
  nvshmemx_uint64_wait_until_on_stream(signal.at(), NVSHMEM_CMP_EQ, 2, stream);
  nvshmem_barrier_all();
  for (const int i : {0, 2}) nvshmem_short_p(flags.at(i), short(-1 - i), next());
  nvshmem_uint_p(counts.at(0), 1, next());
  nvshmem_barrier_all();
  nvshmem_uint_p(counts.at(1), 0x8000'0005, next());
  nvshmem_quiet();
  EXPECT(seen.read() == std::vector<short>{-1, 7, -3, 5});
  EXPECT(cudaStreamDestroy(stream) == cudaSuccess);
}

/// `call` reduces `n` elements for each PE, or with `scatters` a different part for each.
template <class T, class Operation>
void expect_reduction(int (*call)(nvshmem_team_t, T*, const T*, size_t, cudaStream_t),
                      bool scatters, Operation operation) {
  const int n = 1 + below(3000);
  const auto values = [&](int pe) {
    std::vector<T> all = numbered<T>(n * pes(), pe);
    for (T& value : all) value = pe % 2 == 0 ? value : T(-value);
    return all;
  };
  const Array<T> source(values(me()));
  const Array<T> dest(n);
  EXPECT(call(NVSHMEM_TEAM_WORLD, dest.at(), source.at(), n, nullptr) == 0);
  std::vector<T> expected(n);
  for (int pe = 0; pe < pes(); ++pe) {
    const std::vector<T> theirs = values(pe);
    for (int i = 0; i < n; ++i) {
      const T operand = theirs[scatters ? me() * n + i : i];
      expected[i] = pe == 0 ? operand : T(operation(expected[i], operand));
    }
  }
  EXPECT(dest.read() == expected);
}

inline void reduce_every_kind_of_integer() {
  const auto larger = [](auto a, auto b) { return a < b ? b : a; };
  expect_reduction(nvshmemx_char_max_reduce_on_stream, false, larger);
  expect_reduction(nvshmemx_ulonglong_max_reducescatter_on_stream, true, larger);
  expect_reduction(nvshmemx_int32_max_reducescatter_on_stream, true, larger);
  expect_reduction(nvshmemx_uint16_xor_reduce_on_stream, false, [](int a, int b) { return a ^ b; });
}

}  // namespace test::streams
