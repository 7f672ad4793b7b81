// Calls on a stream return at once and can be captured in a graph.
#include <gtest/gtest.h>

#include "support/memory.hpp"
#include "support/stream.hpp"

namespace anyshmem::test {
namespace {

/// Every call that a stream has, chained through buffers of their own so that the result depends on
/// each. The PEs start with different ints, and all end with their sum.
class Pipeline {
 public:
  explicit Pipeline(std::size_t count) : count_(count) {}

  void set_input(int round) const {
    std::vector<int> input(count_);
    std::iota(input.begin(), input.end(), 1000 * round + me());
    input_.write(input);
  }

  void enqueue(hipStream_t stream) const {
    const std::size_t size = count_ * sizeof(int);
    const rocshmem_team_t world = ROCSHMEM_TEAM_WORLD;
    check(hipMemsetAsync(signal_.at(), 0, 8, stream));
    rocshmem_barrier_all_on_stream(stream);
    rocshmem_putmem_signal_on_stream(received_.at(), input_.at(), size, signal_.at(), 1,
                                     ROCSHMEM_SIGNAL_ADD, next(), stream);
    rocshmem_signal_wait_until_on_stream(signal_.at(), ROCSHMEM_CMP_EQ, 1, stream);
    rocshmem_fcollectmem_on_stream(world, collected_.at(), received_.at(), size, stream);
    rocshmem_alltoallmem_on_stream(world, returned_.at(), collected_.at(), size, stream);
    rocshmem_int_sum_reduce_on_stream(world, summed_.at(), returned_.at(), count_, stream);
    rocshmem_broadcastmem_on_stream(world, shared_.at(), summed_.at(), size, pes() - 1, stream);
    rocshmem_putmem_on_stream(passed_on_.at(), shared_.at(), size, next(), stream);
    rocshmem_barrier_all_on_stream(stream);
    rocshmem_getmem_on_stream(output_.at(), passed_on_.at(), size, next(), stream);
  }

  void check_output(int round) const {
    std::vector<int> sums(count_);
    for (int i = 0; i < static_cast<int>(count_); ++i) {
      sums[i] = pes() * (1000 * round + i) + pes() * (pes() - 1) / 2;
    }
    EXPECT_EQ(difference(bytes_of(output_.read()).data(), bytes_of(sums)), "") << "round " << round;
  }

 private:
  std::size_t count_;
  Array<int> input_{count_, Memory::kDevice};
  Array<int> output_{count_, Memory::kDevice};
  Array<int> received_{count_};
  Array<int> collected_{count_ * pes()};
  Array<int> returned_{count_ * pes()};
  Array<int> summed_{count_};
  Array<int> shared_{count_};
  Array<int> passed_on_{count_};
  Words signal_{1};
};

TEST(Streams, CallsReturnWhileTheStreamIsBlocked) {
  const Pipeline pipeline(5000);
  const Words gate(1);
  const Stream stream;
  pipeline.set_input(1);
  rocshmem_signal_wait_until_on_stream(gate.at(), ROCSHMEM_CMP_NE, 0, stream.get());
  pipeline.enqueue(stream.get());
  rocshmem_quiet();
  EXPECT_EQ(hipStreamQuery(stream.get()), hipErrorNotReady);
  static_cast<void>(hipGetLastError());
  rocshmem_barrier_all();
  rocshmem_uint64_atomic_set(gate.at(), 1, next());
  rocshmem_quiet();
  stream.synchronize();
  pipeline.check_output(1);
}

TEST(Streams, TheNullStreamIsOneToo) {
  const Pipeline pipeline(3);
  pipeline.set_input(1);
  pipeline.enqueue(nullptr);
  check(hipDeviceSynchronize());
  pipeline.check_output(1);
}

TEST(Streams, AGraphReplaysAnyNumberOfTimesBetweenPlainCalls) {
  for (const std::size_t count : {3, 70'000}) {
    const Pipeline pipeline(count);
    const Stream stream;
    hipGraph_t graph = nullptr;
    hipGraphExec_t replay = nullptr;
    check(hipStreamBeginCapture(stream.get(), hipStreamCaptureModeGlobal));
    pipeline.enqueue(stream.get());
    check(hipStreamEndCapture(stream.get(), &graph));
    const auto graph_owner = owning(graph, hipGraphDestroy);
    check(hipGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
    const auto replay_owner = owning(replay, hipGraphExecDestroy);
    for (int round = 0; round < 4; ++round) {
      pipeline.set_input(round);
      if (round == 2) pipeline.enqueue(stream.get());
      for (int i = 0; i <= round % 2; ++i) check(hipGraphLaunch(replay, stream.get()));
      stream.synchronize();
      pipeline.check_output(round);
    }
  }
}

}  // namespace
}  // namespace anyshmem::test
