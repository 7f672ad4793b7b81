// Calls on a stream return at once and can be captured in a graph.
#include "api/other_files.hpp"
#include "support/kernel.hpp"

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
    EXPECT_EQ(difference(output_, sums), "") << "round " << round;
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
    const Graph graph(stream.get(), [&] { pipeline.enqueue(stream.get()); });
    for (int round = 0; round < 4; ++round) {
      pipeline.set_input(round);
      if (round == 2) pipeline.enqueue(stream.get());
      for (int i = 0; i <= round % 2; ++i) graph.launch();
      stream.synchronize();
      pipeline.check_output(round);
    }
  }
}

/// Holds up a stream until it is opened.
class Gate {
 public:
  void hold(const Stream& stream) const {
    rocshmem_signal_wait_until_on_stream(word_.at(), ROCSHMEM_CMP_NE, 0, stream.get());
  }
  void open() const { rocshmem_uint64_atomic_set(word_.at(), 1, me()); }
  void open(const Stream& stream) const {
    rocshmem_putmem_signal_on_stream(nullptr, nullptr, 0, word_.at(), 1, ROCSHMEM_SIGNAL_SET, me(),
                                     stream.get());
  }

 private:
  Words word_{1};
};

TEST(Streams, AQueuedCollectiveOutlivesItsTeam) {
  for (const std::size_t count : {3, 70'000}) {
    const Array<int> ranks(std::vector<int>(count, me() + 1));
    const Array<int> sums(count);
    const Array<int> from_root(count);
    const Gate gate;
    const Stream stream;
    const Team reversed = Team::world().split(pes() - 1, -1, pes());
    gate.hold(stream);
    rocshmem_int_sum_reduce_on_stream(reversed.handle, sums.at(), ranks.at(), count, stream.get());
    rocshmem_broadcastmem_on_stream(reversed.handle, from_root.at(), ranks.at(),
                                    count * sizeof(int), 0, stream.get());
    rocshmem_team_destroy(reversed.handle);
    // Enough other teams to take its record over, were that free.
    for (int i = 0; i < 20; ++i) rocshmem_team_destroy(Team::world().split(0, 1, pes()).handle);
    gate.open();
    stream.synchronize();
    EXPECT_EQ(sums.read(), std::vector<int>(count, pes() * (pes() + 1) / 2));
    EXPECT_EQ(from_root.read(), std::vector<int>(count, pes()));
  }
}

TEST(Streams, EachFileChoosesWhatStream0Means) {
  const Words signal(1);
  const Graph graph(hipStreamPerThread, [&] { add_on_stream_0(signal.at()); });
  for (int i = 0; i < 3; ++i) graph.launch();
  rocshmem_putmem_signal_on_stream(nullptr, nullptr, 0, signal.at(), 10, ROCSHMEM_SIGNAL_ADD, me(),
                                   nullptr);
  check(hipDeviceSynchronize());
  rocshmem_quiet();
  EXPECT_EQ(signal.read()[0], 13U);
}

struct HasALargeStack {
  int* word;

  __device__ void operator()(Verifier /*verify*/) const {
    volatile int frame[512];
    for (int i = 0; i < 512; ++i) frame[i] = 2 * i;
    *word = frame[*word];
  }
};

TEST(Streams, KernelsLaunchForTheFirstTimeBehindAWait) {
  const Array<int> word(1);
  const Gate gate;
  const Stream waiting;
  const Stream working;
  gate.hold(waiting);
  increment_unaware(word.at(), working.get());
  hipLaunchKernelGGL(run_body<HasALargeStack>, 1, 1, 0, working.get(), HasALargeStack{word.at()},
                     Verifier{});
  gate.open(working);
  waiting.synchronize();
  EXPECT_EQ(word.read()[0], 2);
}

TEST(ManyStreams, DoNotHoldUpTheHostsCalls) {
  const Array<int> counts(20);
  const Array<int> source(std::vector<int>(1 << 17, me() + 1));
  const Array<int> dest(source.size());
  rocshmem_barrier_all();
  const Gate gate;
  const std::vector<Stream> streams(counts.size());
  for (std::size_t i = 0; i < streams.size(); ++i) {
    gate.hold(streams[i]);
    increment_unaware(counts.at(i), streams[i].get());
  }
  rocshmem_int_put(dest.at(), source.at(), source.size(), next());
  gate.open();
  check(hipDeviceSynchronize());
  EXPECT_EQ(counts.read(), std::vector<int>(counts.size(), 1));
  rocshmem_barrier_all();
  EXPECT_EQ(difference(dest, std::vector<int>(dest.size(), previous() + 1)), "");
}

}  // namespace
}  // namespace anyshmem::test
