// The C++ side of round_trip.py: the same kernel, for the same process.
#include <rocshmem/rocshmem.hpp>

using namespace rocshmem;

namespace {

__device__ void await(std::uint64_t* signal, int trips) {
  if (threadIdx.x == 0) rocshmem_signal_wait_until(signal, ROCSHMEM_CMP_GE, trips);
  __syncthreads();
}

__global__ void bounce(long* rows, std::uint64_t* signal, std::size_t count, int trips) {
  const int me = rocshmem_my_pe();
  for (int trip = 0; trip < trips; ++trip) {
    long* row = rows + trip * count;
    if (me == 1) await(signal, trip + 1);
    rocshmem_long_put_signal_wg(row + me * count, row, count, signal, trip + 1, ROCSHMEM_SIGNAL_SET,
                                1 - me);
    if (me == 0) await(signal, trip + 1);
  }
}

}  // namespace

extern "C" int launch(long* rows, std::uint64_t* signal, std::size_t count, int trips,
                      unsigned threads) {
  bounce<<<1, threads>>>(rows, signal, count, trips);
  return hipGetLastError();
}
