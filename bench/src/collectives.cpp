// Collectives of all PEs, back to back on the same buffers. An alltoall's size is per pair.

#include <chrono>
#include <thread>

#include "case.hpp"
#include "staging.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

enum class Collective { kBarrier, kSum, kAlltoall, kBroadcast };
enum class Caller { kGroup, kStream, kHost };

constexpr int kThreads = 256;

template <Collective kCollective>
__global__ void __launch_bounds__(kThreads)
    repeat_in_kernel(float* dest, const float* source, int count, int iterations) {
  [[maybe_unused]] const Staging staging{};
  for (int i = 0; i < iterations; ++i) {
    if constexpr (kCollective == Collective::kBarrier) {
      nvshmemx_barrier_all_block();
    } else if constexpr (kCollective == Collective::kSum) {
      nvshmemx_float_sum_reduce_block(NVSHMEM_TEAM_WORLD, dest, source, count);
    } else if constexpr (kCollective == Collective::kAlltoall) {
      nvshmemx_float_alltoall_block(NVSHMEM_TEAM_WORLD, dest, source, count);
    } else {
      nvshmemx_float_broadcast_block(NVSHMEM_TEAM_WORLD, dest, source, count, 0);
    }
  }
}

void enqueue(Collective collective, float* dest, const float* source, std::size_t bytes,
             hipStream_t stream) {
  const auto team = NVSHMEM_TEAM_WORLD;
  switch (collective) {
    case Collective::kBarrier: nvshmemx_barrier_all_on_stream(stream); break;
    case Collective::kSum:
      nvshmemx_float_sum_reduce_on_stream(team, dest, source, bytes / sizeof(float), stream);
      break;
    case Collective::kAlltoall:
      nvshmemx_alltoallmem_on_stream(team, dest, source, bytes, stream);
      break;
    case Collective::kBroadcast:
      nvshmemx_broadcastmem_on_stream(team, dest, source, bytes, 0, stream);
      break;
  }
}

template <Collective kCollective, Caller kCaller>
auto calls(Workspace& space, std::size_t bytes, int iterations) {
  auto* dest = reinterpret_cast<float*>(space.dest());
  const auto* source = reinterpret_cast<const float*>(space.source());
  const std::size_t lent = Staging::bytes_for(repeat_in_kernel<kCollective>, kThreads);
  return [=, &space] {
    if (kCaller == Caller::kGroup) {
      repeat_in_kernel<kCollective><<<1, kThreads, lent, space.stream()>>>(
          dest, source, static_cast<int>(bytes / sizeof(float)), iterations);
    } else {
      for (int i = 0; i < iterations; ++i) {
        kCaller == Caller::kHost ? nvshmem_barrier_all()
                                 : enqueue(kCollective, dest, source, bytes, space.stream());
      }
    }
  };
}

template <Collective kCollective, Caller kCaller>
double run(Workspace& space, std::size_t bytes, int iterations) {
  const auto work = calls<kCollective, kCaller>(space, bytes, iterations);
  return kCaller == Caller::kHost ? Workspace::time_host(work) : space.time_stream(work);
}

/// PE 0 comes late to one more barrier, before which it leaves a mark in every PE.
template <Caller kCaller>
bool barrier_waits(Workspace& space) {
  space.clear_words();
  nvshmem_barrier_all();
  if (space.pe == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    for (int pe = 0; pe < space.pes; ++pe) nvshmem_uint64_p(&space.words()->signal, 1, pe);
    nvshmem_quiet();
  }
  calls<Collective::kBarrier, kCaller>(space, 0, 1)();
  space.synchronize();
  return space.read_words().signal == 1;
}

template <Caller kCaller>
bool verify(Collective collective, Workspace& space, std::size_t bytes) {
  switch (collective) {
    case Collective::kBarrier: return barrier_waits<kCaller>(space);
    case Collective::kSum: return space.dest_holds({bytes, 0, space.pes});
    case Collective::kBroadcast: return space.dest_holds({bytes, 0});
    case Collective::kAlltoall: break;
  }
  for (int pe = 0; pe < space.pes; ++pe) {
    if (!space.dest_holds({bytes, pe, 1, pe * bytes, space.pe * bytes})) return false;
  }
  return true;
}

template <Collective kCollective, Caller kCaller>
Trial prepare(Workspace& space, std::size_t bytes) {
  const std::size_t buffer = kCollective == Collective::kAlltoall ? bytes * space.pes : bytes;
  const int sources = kCollective == Collective::kBroadcast ? 1 : space.pes;
  space.prepare(buffer);
  return {
      kCaller == Caller::kGroup ? Grid{1, kThreads} : Grid{}, buffer * (sources + space.pes),
      [=, &space](int iterations) { return run<kCollective, kCaller>(space, bytes, iterations); },
      [=, &space] { return verify<kCaller>(kCollective, space, bytes); }};
}

template <Collective kCollective, Caller kCaller>
Case make(const char* name, const char* description, const std::vector<std::size_t>& headline) {
  const Sizes sizes = kCollective == Collective::kBarrier ? Sizes::kHeadlineOnly : Sizes::kSweep;
  return {name, description, Unit::kMicroseconds, sizes, headline, prepare<kCollective, kCaller>};
}

}  // namespace

std::vector<Case> collective_cases() {
  using C = Collective;
  return {
      make<C::kBarrier, Caller::kGroup>("barrier_wg", "barrier by one work-group", {0}),
      make<C::kSum, Caller::kGroup>("sum_wg", "float sum by one work-group", {32, kMiB}),
      make<C::kAlltoall, Caller::kGroup>("alltoall_wg", "alltoall by one work-group", {32, kMiB}),
      make<C::kBroadcast, Caller::kGroup>("broadcast_wg", "broadcast by one work-group", {kMiB}),
      make<C::kBarrier, Caller::kStream>("barrier_stream", "barrier on a stream", {0}),
      make<C::kSum, Caller::kStream>("sum_stream", "float sum on a stream", {16 * kMiB}),
      make<C::kAlltoall, Caller::kStream>("alltoall_stream", "alltoall on a stream", {16 * kMiB}),
      make<C::kBroadcast, Caller::kStream>("broadcast_stream", "broadcast on a stream",
                                           {16 * kMiB}),
      make<C::kBarrier, Caller::kHost>("barrier_host", "barrier on the host", {0}),
  };
}

}  // namespace bench
