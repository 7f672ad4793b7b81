// All iterations of a Jacobi solve in one kernel. These two calls are all that it communicates by.
#pragma once

#include <hip/hip_runtime.h>
#include <rocshmem/rocshmem.hpp>

#include <cstddef>
#include <cstdint>

#include "strips.hpp"

namespace jacobi {

/// Two groups fit a multiprocessor, which leaves room for PEs that share it.
static __global__ void __launch_bounds__(kMaxThreads, 2)
    solve(Layout layout, float* cells, std::uint64_t* signals, int iterations) {
  using namespace rocshmem;
  const auto send = [](float* halo, const float* edge, std::size_t count, std::uint64_t* signal,
                       int step, int pe) {
    rocshmem_float_put_signal_wave(halo, edge, count, signal, step, ROCSHMEM_SIGNAL_SET, pe);
  };
  const auto await = [](std::uint64_t* signal, int step) {
    rocshmem_uint64_wait_until(signal, ROCSHMEM_CMP_GE, step);
  };
  iterate(layout, rocshmem_my_pe(), cells, signals, iterations, send, await);
}

}  // namespace jacobi
