// The host's non-blocking transfers, whose copies are only queued when the calls return.
#pragma once

#include "support.hpp"

namespace test::host_transfers {

/// The copies of one test take a GPU far longer than a look at their result.
inline constexpr std::size_t kWords = 1 << 20;
inline constexpr int kCopies = 16;

/// Reads on a stream of its own, so that it waits for no other work.
inline int peek(const int* word) {
  int value = 0;
  cudaStream_t stream = nullptr;
  EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  EXPECT(cudaMemcpyAsync(&value, word, sizeof value, cudaMemcpyDefault, stream) == cudaSuccess);
  EXPECT(cudaStreamSynchronize(stream) == cudaSuccess && cudaStreamDestroy(stream) == cudaSuccess);
  return value;
}

/// `complete` must not return before the last of many gets has arrived.
template <class Complete>
void expect_gets_after(Complete complete) {
  const Array<int> source(std::vector<int>(kWords, me() + 1));
  const Array<int> dest(2 * kWords);
  for (int i = 1; i < kCopies; ++i) nvshmem_int_get_nbi(dest.at(), source.at(), kWords, next());
  nvshmem_int_get_nbi(dest.at(kWords), source.at(), kWords, next());
  complete();
  EXPECT(peek(dest.at(2 * kWords - 1)) == next() + 1);
}

/// `announce` makes the last of many puts, and tells the receiver.
template <class Announce>
void expect_puts_after(Announce announce) {
  const Array<int> source(std::vector<int>(kWords, me() + 1));
  const Array<int> dest(2 * kWords);
  const Array<uint64_t> signal(1);
  for (int i = 1; i < kCopies; ++i) nvshmem_int_put_nbi(dest.at(), source.at(), kWords, next());
  announce(dest.at(kWords), source.at(), signal.at());
  nvshmem_signal_wait_until(signal.at(), NVSHMEM_CMP_EQ, 1);
  EXPECT(peek(dest.at(2 * kWords - 1)) == previous() + 1);
}

inline void end_at_every_completion() {
  const auto on_stream = [](auto queue) {
    return [=] {
      queue(nullptr);
      EXPECT(cudaStreamSynchronize(nullptr) == cudaSuccess);
    };
  };
  expect_gets_after([] { nvshmem_quiet(); });
  expect_gets_after([] { nvshmemx_qp_quiet(next(), nullptr, 0); });
  expect_gets_after([] { nvshmem_barrier_all(); });
  expect_gets_after(on_stream([](cudaStream_t stream) { nvshmemx_quiet_on_stream(stream); }));
  expect_gets_after(on_stream([](cudaStream_t stream) { nvshmemx_barrier_all_on_stream(stream); }));
}

inline void precede_their_signals() {
  expect_puts_after([](int* dest, const int* source, uint64_t* signal) {
    nvshmem_int_put_signal_nbi(dest, source, kWords, signal, 1, NVSHMEM_SIGNAL_SET, next());
  });
  expect_puts_after([](int* dest, const int* source, uint64_t* signal) {
    nvshmem_int_put_nbi(dest, source, kWords, next());
    nvshmem_fence();
    nvshmemx_signal_op_on_stream(signal, 1, NVSHMEM_SIGNAL_SET, next(), nullptr);
  });
}

/// A PE may wait for an answer to its put before it makes any quiet.
inline void arrive_with_no_further_call() {
  const Array<int> words({me() + 1, 0});
  nvshmem_int_put_nbi(words.at(1), words.at(0), 1, next());
  while (peek(words.at(1)) != previous() + 1) {
  }
}

}  // namespace test::host_transfers
