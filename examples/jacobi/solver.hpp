// The host side of the Jacobi solve: distributes the plate, launches the kernel, gathers the
// result.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "../common/owners.hpp"
#include "field.hpp"
#include "strips.hpp"

namespace jacobi {

/// Every call is collective.
template <class Job>
class Solver {
 public:
  using Kernel = void (*)(Layout, float* cells, std::uint64_t* signals, int iterations);

  Solver(Kernel kernel, const Field& initial) : kernel_(kernel), layout_(plan(initial.size)) {
    std::vector<float> mine(layout_.generation_cells());
    const int first = Job::my_pe() * groups();
    for (int strip = first; strip < first + groups(); ++strip) {
      for (int row = 0; row < layout_.rows(strip) + 2; ++row) {
        std::copy_n(initial.row(layout_.first_row(strip) + row - 1), initial.size,
                    &mine[layout_.offset(strip, row)]);
      }
    }
    initial_.upload(mine);
  }

  [[nodiscard]] int groups() const { return layout_.strips_per_pe; }

  /// Enough for both edges in one pass, in whole waves.
  [[nodiscard]] int threads() const { return std::min(kMaxThreads, layout_.size / 128 * 64 + 64); }

  /// Starts from the initial field, and returns the seconds that this PE's kernel ran.
  double run(int iterations) {
    for (int parity = 0; parity < 2; ++parity) {
      HIP_CHECK(hipMemcpy(generation(parity), initial_.get(), bytes(), hipMemcpyDeviceToDevice));
    }
    signals_.set_bytes(0);
    iterations_ = iterations;
    float* cells = cells_.get();
    std::uint64_t* signals = signals_.get();
    void* arguments[] = {&layout_, static_cast<void*>(&cells), static_cast<void*>(&signals),
                         &iterations};
    return stream_.time([&] {
      HIP_CHECK(hipLaunchCooperativeKernel(kernel_, dim3(groups()), dim3(threads()), arguments, 0,
                                           stream_.get()));
    });
  }

  /// On PE 0, writes the last run's result over the rows of `field` inside the rim.
  void gather(Field& field) {
    example::SymmetricIn<Job, float> landing(layout_.generation_cells());  // Waits for every PE.
    if (Job::my_pe() != 0) return;
    for (int pe = 0; pe < Job::n_pes(); ++pe) {
      Job::get(landing.get(), generation(iterations_ % 2), bytes(), pe);
      const std::vector<float> theirs = landing.download();
      for (int strip = pe * groups(); strip < (pe + 1) * groups(); ++strip) {
        for (int row = 0; row < layout_.rows(strip); ++row) {
          std::copy_n(&theirs[layout_.offset(strip, row + 1)], field.size,
                      field.row(layout_.first_row(strip) + row));
        }
      }
    }
  }

 private:
  /// One strip per multiprocessor of the weakest PE, as far as the rows go round.
  static Layout plan(int size) {
    const int pes = Job::n_pes();
    if (size - 2 < pes) {
      example::fail(std::to_string(pes) + " PEs need a size of at least " +
                    std::to_string(pes + 2));
    }
    const int wanted = std::min(example::device_properties().multiProcessorCount, (size - 2) / pes);
    const int per_pe = static_cast<int>(example::ConsensusIn<Job>().min(wanted));
    return {size, per_pe, per_pe * pes};
  }

  [[nodiscard]] float* generation(int parity) const {
    return cells_.get() + parity * layout_.generation_cells();
  }
  [[nodiscard]] std::size_t bytes() const { return layout_.generation_cells() * sizeof(float); }

  Kernel kernel_;
  Layout layout_;
  int iterations_ = 0;
  example::SymmetricIn<Job, float> initial_{layout_.generation_cells()};
  example::SymmetricIn<Job, float> cells_{2 * layout_.generation_cells()};
  example::SymmetricIn<Job, std::uint64_t> signals_{static_cast<std::size_t>(groups()) *
                                                    kSignalsPerStrip};
  example::StreamIn<Job> stream_;
};

}  // namespace jacobi
