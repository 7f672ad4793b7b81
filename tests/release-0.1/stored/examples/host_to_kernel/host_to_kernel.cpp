// One loop, run first by the host with OpenSHMEM and then by a kernel with rocSHMEM, in one job.
//
// Every PE draws keys and counts them in a histogram that is spread over all PEs. The kernel draws
// the same keys as the host, so the two histograms must be equal.

#include <hip/hip_runtime.h>
#include <shmem.h>
#include <rocshmem/rocshmem.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <numeric>

#include "../common/options.hpp"
#include "../common/resources.hpp"

constexpr int kBinsPerPe = 64;

__host__ __device__ int draw_bin(int pe, unsigned i, int n_pes) {
  const std::uint64_t key = (std::uint64_t{1} * pe << 32 | i) * 0x9e3779b97f4a7c15;
  return static_cast<int>((key >> 40) % (n_pes * kBinsPerPe));
}

void count_on_host(long* bins, unsigned keys) {
  const int me = shmem_my_pe();
  const int n_pes = shmem_n_pes();
  for (unsigned i = 0; i < keys; ++i) {
    const int bin = draw_bin(me, i, n_pes);
    shmem_long_atomic_inc(&bins[bin / n_pes], bin % n_pes);
  }
}

__global__ void count_in_kernel(long* bins, unsigned keys) {
  const int me = rocshmem::rocshmem_my_pe();
  const int n_pes = rocshmem::rocshmem_n_pes();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < keys; i += gridDim.x * blockDim.x) {
    const int bin = draw_bin(me, i, n_pes);
    rocshmem::rocshmem_long_atomic_inc(&bins[bin / n_pes], bin % n_pes);
  }
}

using Bins = std::unique_ptr<long[], decltype(&shmem_free)>;

Bins make_bins() {
  Bins bins(static_cast<long*>(shmem_calloc(kBinsPerPe, sizeof(long))), shmem_free);
  if (!bins) example::fail("no room for a histogram");
  return bins;
}

bool histograms_agree(int keys) {
  const Bins by_host = make_bins();
  const Bins by_kernel = make_bins();

  count_on_host(by_host.get(), keys);
  count_in_kernel<<<8, 64>>>(by_kernel.get(), keys);
  HIP_CHECK(hipGetLastError());
  HIP_CHECK(hipDeviceSynchronize());
  shmem_barrier_all();  // Also completes what the kernel left under way.

  // The heap is host memory, and a static variable is symmetric.
  static long totals[2];
  totals[0] = std::accumulate(&by_kernel[0], &by_kernel[kBinsPerPe], 0L);
  totals[1] = !std::equal(&by_host[0], &by_host[kBinsPerPe], &by_kernel[0]);
  shmem_sum_reduce(SHMEM_TEAM_WORLD, totals, totals, 2);
  if (shmem_my_pe() == 0) {
    std::printf("%ld keys counted; %ld PEs differ from the host's count\n", totals[0], totals[1]);
  }
  return totals[0] == long{keys} * shmem_n_pes() && totals[1] == 0;
}

int main(int argc, char** argv) {
  int keys = 10000;
  example::Options options("Fills a histogram from the host and from a kernel, and compares them.");
  options.number("--keys", keys, 1, 1 << 30, "keys that each PE draws");
  options.parse(argc, argv);

  example::choose_device();
  shmem_init();  // Serves both interfaces.
  const bool agree = histograms_agree(keys);
  shmem_finalize();
  return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
