// Small operations from PE 0 to PE 1, while the other PEs rest.

#include "case.hpp"
#include "staging.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

constexpr int kThreads = 256;

/// 50 ms on a GPU at 2 GHz, and twice that on the cpu device.
constexpr std::uint64_t kIdleTicks = 100'000'000;

struct Exchange {
  char* dest;
  const char* source;
  std::size_t bytes;
  Words* words;
};

template <bool kByGroup>
__device__ inline void round_trip(const Exchange& exchange, int pe, std::uint64_t round) {
  std::uint64_t* signal = &exchange.words->signal;
  for (int sender = 0; sender < 2; ++sender) {
    if (sender != pe) {
      if (threadIdx.x == 0) await_signal(signal, round);
      if constexpr (kByGroup) __syncthreads();
    } else if constexpr (kByGroup) {
      nvshmemx_putmem_signal_nbi_block(exchange.dest, exchange.source, exchange.bytes, signal,
                                       round, NVSHMEM_SIGNAL_SET, 1 - pe);
    } else {
      nvshmem_putmem_signal_nbi(exchange.dest, exchange.source, exchange.bytes, signal, round,
                                NVSHMEM_SIGNAL_SET, 1 - pe);
    }
  }
}

template <bool kByGroup>
__global__ void ping_pong(Exchange exchange, int pe, int iterations) {
  const Staging staging{};
  for (int round = 1; round <= iterations; ++round) round_trip<kByGroup>(exchange, pe, round);
  if (threadIdx.x == staging.completer()) nvshmem_quiet();
}

__global__ void ping_pong_after_idle(Exchange exchange, int pe, int iterations) {
  const auto ticks = [] { return static_cast<std::uint64_t>(clock64()); };
  const std::uint64_t launched = ticks();
  std::uint64_t timed = 0;
  for (int round = 1; round <= iterations; ++round) {
    const std::uint64_t idle_since = ticks();
    std::uint64_t start = idle_since;
    while (pe == 0 && start - idle_since < kIdleTicks) start = ticks();
    round_trip<false>(exchange, pe, round);
    timed += ticks() - start;
  }
  nvshmem_quiet();
  exchange.words->timed_ticks = timed;
  exchange.words->all_ticks = ticks() - launched;
}

/// Counts down to the pattern, so that only the last put leaves the right value.
__global__ void p_and_quiet(Word* dest, int iterations) {
  const Word last = pattern_word(0);
  for (int i = iterations - 1; i >= 0; --i) {
    nvshmem_ulonglong_p(dest, last + i, 1);
    nvshmem_quiet();
  }
}

/// Branching on each result keeps the next operation from starting early.
__global__ void fetch_add(Words* words, int iterations) {
  for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(iterations); ++i) {
    if (nvshmem_uint64_atomic_fetch_add(&words->signal, std::uint64_t{1}, 1) != i) {
      words->errors = 1;
      return;
    }
  }
}

__global__ void scatter(Word* dest, std::size_t count, int iterations) {
  for (std::size_t i = blockIdx.x * kThreads + threadIdx.x; i < count * iterations;
       i += std::size_t{gridDim.x} * kThreads) {
    const std::size_t index = scattered(i, count);
    nvshmem_ulonglong_p(dest + index, pattern_word(index), 1);
  }
  __syncthreads();
  if (threadIdx.x == 0) nvshmem_quiet();
}

/// Times `launch` on the first `callers` PEs; the peer of each must end up with its pattern.
template <class Launch>
Trial putting(Workspace& space, std::size_t bytes, Grid grid, int callers, Launch launch) {
  space.prepare(bytes);
  const auto run = [=, &space](int iterations) {
    return space.time_stream([&] {
      if (space.pe < callers) launch(iterations);
    });
  };
  return {grid, 2 * bytes * callers, run, [=, &space] {
            const int sender = 1 - space.pe;
            return sender < 0 || sender >= callers || space.dest_holds({bytes, sender});
          }};
}

Exchange exchange_in(const Workspace& space, std::size_t bytes) {
  return {space.dest(), space.source(), bytes, space.words()};
}

/// Timed by the host. Under MPS, an event that waits behind each PE's kernel makes every
/// system-wide fence slower in some launches and not in others, whichever library runs.
template <bool kByGroup>
Trial time_ping_pong(Workspace& space, std::size_t bytes) {
  const Grid grid{1, kByGroup ? kThreads : 1};
  const std::size_t lent = Staging::bytes_for(ping_pong<kByGroup>, grid.threads);
  const auto launch = [=, &space](int iterations) {
    ping_pong<kByGroup><<<1, grid.threads, lent, space.stream()>>>(exchange_in(space, bytes),
                                                                   space.pe, iterations);
  };
  Trial trial = putting(space, bytes, grid, 2, launch);
  trial.run = [=, &space](int iterations) {
    space.clear_words();
    return Workspace::time_host([&] {
      if (space.pe < 2) launch(iterations);
      space.synchronize();
    });
  };
  return trial;
}

/// The kernel counts in ticks of unknown length, which the time of the whole launch converts.
Trial time_after_idle(Workspace& space, std::size_t bytes) {
  Trial trial = putting(space, bytes, {1, 1}, 2, [=, &space](int iterations) {
    ping_pong_after_idle<<<1, 1, 0, space.stream()>>>(exchange_in(space, bytes), space.pe,
                                                      iterations);
  });
  trial.run = [&space, whole = trial.run](int iterations) {
    const double seconds = whole(iterations);
    if (space.pe != 0) return 0.0;
    const Words words = space.read_words();
    return seconds * static_cast<double>(words.timed_ticks) / static_cast<double>(words.all_ticks);
  };
  trial.calibrate = false;
  return trial;
}

Trial time_p(Workspace& space, std::size_t bytes) {
  return putting(space, bytes, {1, 1}, 1, [&space](int iterations) {
    p_and_quiet<<<1, 1, 0, space.stream()>>>(reinterpret_cast<Word*>(space.dest()), iterations);
  });
}

Trial time_scatter(Workspace& space, std::size_t bytes) {
  const Grid grid{8 * space.device.multiProcessorCount, kThreads};
  return putting(space, bytes, grid, 1, [=, &space](int iterations) {
    scatter<<<grid.groups, kThreads, 0, space.stream()>>>(reinterpret_cast<Word*>(space.dest()),
                                                          bytes / sizeof(Word), iterations);
  });
}

Trial time_fetch_add(Workspace& space, std::size_t bytes) {
  const auto run = [&space](int iterations) {
    return space.time_stream([&] {
      if (space.pe == 0) fetch_add<<<1, 1, 0, space.stream()>>>(space.words(), iterations);
    });
  };
  return {{1, 1}, bytes, run, [&space] {
            const Words words = space.read_words();
            return words.errors == 0 && (space.pe == 1) == (words.signal > 0);
          }};
}

}  // namespace

std::vector<Case> latency_cases() {
  const auto word = [](const char* name, const char* description, auto prepare) {
    return Case{name, description, Unit::kMicroseconds, Sizes::kHeadlineOnly, {8}, prepare};
  };
  return {
      word("put_signal", "put-with-signal round trip by one thread", time_ping_pong<false>),
      word("put_signal_idle", "the first such round trip after a pause", time_after_idle),
      {"put_signal_wg",
       "put-with-signal round trip by one work-group",
       Unit::kMicroseconds,
       Sizes::kSweep,
       {8},
       time_ping_pong<true>},
      word("p_quiet", "p and quiet by one thread", time_p),
      word("fetch_add", "atomic fetch-add by one thread", time_fetch_add),
      {"p_rate",
       "scattered 8-byte puts from a full grid, delivered",
       Unit::kMillionsPerSecond,
       Sizes::kHeadlineOnly,
       {8 * kMiB},
       time_scatter},
  };
}

}  // namespace bench
