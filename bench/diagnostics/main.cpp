// Measures what stall reports and timeouts cost the waits that are quick.
//
//   anyshmem-run -n 2 diagnostics-cost-cuda
//
// A latency depends by several percent on where its words lie in L2. So both builds run in one
// process, in turn and on the same addresses, and each sample moves on to other addresses.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "../../examples/common/resources.hpp"
#include "builds.hpp"

namespace bench {
namespace {

constexpr int kSamples = 15;
constexpr std::size_t kStride = 1088;  // In elements, from one sample's buffers to the next.

struct NamedRow {
  Row row;
  const char* name;
};

constexpr NamedRow kRows[] = {
    {Row::kRoundTrip, "put-with-signal round trip"},
    {Row::kGroupRoundTrip, "the same by a work-group"},
    {Row::kBarrier, "barrier in a kernel"},
    {Row::kSum, "sum of 8 floats"},
    {Row::kAlltoall, "alltoall of 32 B"},
    {Row::kBroadcast, "broadcast of 32 B"},
};

float source_value(int pe, int index) { return static_cast<float>(100 * pe + index + 1); }

/// An element of PE `me`'s destination after a sample. 0 where nothing is to be written.
float expected(Row row, int me, int index) {
  if (row == Row::kAlltoall) return source_value(index / kCount, me * kCount + index % kCount);
  if (row == Row::kBarrier || index >= kCount) return 0;
  if (row == Row::kSum) return source_value(0, index) + source_value(1, index);
  return source_value(row == Row::kBroadcast ? 0 : 1 - me, index);
}

class Sampler {
 public:
  explicit Sampler(int iterations) : iterations_(iterations) {
    std::vector<float> values(source_.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = source_value(me_, static_cast<int>(i % kStride));
    }
    source_.upload(values);
  }

  /// The microseconds of one iteration, on the slower PE.
  double take(Launch* launch, const NamedRow& row, int sample) {
    const std::size_t at = sample * kStride;
    dest_.set_bytes(0);
    signals_.set_bytes(0);
    const double seconds = stream_.time([&] {
      launch(row.row, {dest_.get() + at, source_.get() + at, signals_.get() + at}, iterations_,
             stream_.get());
    });
    const double slowest = consensus_.max(seconds);
    const std::vector<float> found = dest_.download();
    for (int index = 0; index < 2 * kCount; ++index) {
      if (found[at + index] != expected(row.row, me_, index)) {
        example::fail(std::string("wrong data after: ") + row.name);
      }
    }
    return slowest * 1e6 / iterations_;
  }

 private:
  int iterations_;
  int me_ = rocshmem::rocshmem_my_pe();
  example::Symmetric<float> dest_{kSamples * kStride};
  example::Symmetric<float> source_{kSamples * kStride};
  example::Symmetric<std::uint64_t> signals_{kSamples * kStride};
  example::Consensus consensus_;
  example::Stream stream_;
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void compare(int iterations) {
  if (rocshmem::rocshmem_n_pes() != 2) example::fail("this needs 2 PEs: use anyshmem-run -n 2");
  const bool prints = rocshmem::rocshmem_my_pe() == 0;
  if (prints) std::printf("| | with, us | without, us | change |\n|---|---|---|---|\n");
  Sampler sampler(iterations);
  for (const NamedRow& row : kRows) {
    std::vector<double> with(kSamples);
    std::vector<double> without(kSamples);
    for (int sample = 0; sample < kSamples; ++sample) {
      with[sample] = sampler.take(launch_watched, row, sample);
      without[sample] = sampler.take(launch_unwatched, row, sample);
    }
    if (!prints) continue;
    std::printf("| %s | %.3f | %.3f | %+.1f%% |\n", row.name, median(with), median(without),
                (median(with) / median(without) - 1) * 100);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  int iterations = 2000;
  example::Options options("Times kernels' waits with stall detection and without, on 2 PEs.");
  options.number("--iterations", iterations, 1, 1'000'000, "calls in each sample");
  options.parse(argc, argv);
  example::choose_device();
  const example::Library library;
  bench::compare(iterations);
}
