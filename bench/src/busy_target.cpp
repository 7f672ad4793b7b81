// Small operations from the host of PE 0, while the GPU of PE 1 rests or computes. PE 0 launches
// nothing, so on a shared GPU without MPS it stands for a PE with a GPU of its own.

#include <memory>
#include <optional>

#include "case.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

constexpr int kThreads = 256;

/// Arithmetic that makes no call of the library, until the host says stop. One thread passes that
/// on, since a crowd that polled the host's memory would clog the bus.
__global__ void compute(volatile int* started, const volatile int* stop,
                        volatile std::uint64_t* relay, float* sink) {
  __shared__ bool stopped;
  const bool leads = blockIdx.x == 0 && threadIdx.x == 0;
  if (leads) *started = 1;
  auto value = static_cast<float>(threadIdx.x);
  do {
    for (int step = 0; step < 10'000; ++step) value = value * 0.999F + 1;
    if (leads && *stop != 0) *relay = 1;
    __syncthreads();
    if (threadIdx.x == 0) stopped = *relay != 0;
    __syncthreads();
  } while (!stopped);
  if (value < 0) *sink = value;
}

/// Keeps a work-group on each multiprocessor for as long as it lives.
class Computation {
 public:
  explicit Computation(Workspace& space) : stream_(space.stream()) {
    HIP_CHECK(hipHostMalloc(&flags_, 2 * sizeof(int)));
    volatile int* flags = flags_;
    flags[0] = 0;
    flags[1] = 0;
    compute<<<space.device.multiProcessorCount, kThreads, 0, stream_>>>(
        flags, flags + 1, &space.words()->stop, reinterpret_cast<float*>(&space.words()->errors));
    HIP_CHECK(hipGetLastError());
    while (flags[0] == 0 && hipStreamQuery(stream_) == hipErrorNotReady) {
    }
  }
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;
  ~Computation() {
    static_cast<volatile int*>(flags_)[1] = 1;
    HIP_CHECK(hipStreamSynchronize(stream_));
    HIP_CHECK(hipHostFree(flags_));
  }

 private:
  hipStream_t stream_;
  int* flags_ = nullptr;
};

/// The seconds of `work` on PE 0.
template <bool kBusy, class Work>
double time_origin(Workspace& space, const Work& work) {
  space.clear_words();
  std::optional<Computation> computation;
  if (kBusy && space.pe == 1) computation.emplace(space);
  const double seconds = Workspace::time_host([&] {
    if (space.pe == 0) work();
  });
  nvshmem_barrier_all();
  return seconds;
}

template <bool kBusy>
Trial time_host_fetch_add(Workspace& space, std::size_t bytes) {
  struct Adds {
    std::uint64_t added = 0;
    bool in_order = true;
  };
  const auto adds = std::make_shared<Adds>();
  const auto run = [=, &space](int iterations) {
    adds->added = iterations;
    return time_origin<kBusy>(space, [&] {
      for (std::uint64_t i = 0; i < adds->added; ++i) {
        if (nvshmem_uint64_atomic_fetch_add(&space.words()->signal, std::uint64_t{1}, 1) != i) {
          adds->in_order = false;
        }
      }
    });
  };
  return {{}, bytes, run, [=, &space] {
            return adds->in_order && space.read_words().signal == (space.pe == 1 ? adds->added : 0);
          }};
}

template <bool kBusy>
Trial time_host_puts(Workspace& space, std::size_t bytes) {
  space.prepare(bytes);
  const auto run = [=, &space](int iterations) {
    return time_origin<kBusy>(space, [&] {
      const std::size_t count = bytes / sizeof(Word);
      for (std::size_t i = 0; i < count * iterations; ++i) {
        const std::size_t index = scattered(i, count);
        nvshmem_ulonglong_p(reinterpret_cast<Word*>(space.dest()) + index, pattern_word(index), 1);
      }
      nvshmem_quiet();
    });
  };
  return {{}, bytes, run, [=, &space] { return space.pe != 1 || space.dest_holds({bytes, 0}); }};
}

}  // namespace

std::vector<Case> busy_target_cases() {
  const auto fetch_add = [](const char* name, const char* description, auto prepare) {
    return Case{name, description, Unit::kMicroseconds, Sizes::kHeadlineOnly, {8}, prepare};
  };
  const auto puts = [](const char* name, const char* description, auto prepare) {
    return Case{name,        description, Unit::kMillionsPerSecond, Sizes::kHeadlineOnly,
                {32 * kKiB}, prepare};
  };
  return {
      fetch_add("fetch_add_host", "atomic fetch-add by the host", time_host_fetch_add<false>),
      fetch_add("fetch_add_busy", "the same while the target's GPU computes",
                time_host_fetch_add<true>),
      puts("p_rate_host", "scattered 8-byte puts by the host, delivered", time_host_puts<false>),
      puts("p_rate_busy", "the same while the target's GPU computes", time_host_puts<true>),
  };
}

}  // namespace bench
