// anyshmem-bench. It is NVSHMEM source, and with BENCH_RIVAL it builds on NVIDIA's library.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "case.hpp"
#include "plan.hpp"
#include "report.hpp"
#include "startup.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

#if defined(BENCH_RIVAL)
constexpr char kLibrary[] = "nvshmem";
#else
constexpr char kLibrary[] = "anyshmem";
#endif

#if defined(ANYSHMEM_DEVICE_CUDA)
constexpr std::string_view kDevice = "cuda";
#elif defined(ANYSHMEM_DEVICE_HIP)
constexpr std::string_view kDevice = "hip";
#else
constexpr std::string_view kDevice = "cpu";
#endif
constexpr bool kHasGpu = kDevice != "cpu";

/// An iteration this many times longer than a sample is steady enough to be repeated less.
constexpr double kLongSample = 5;
constexpr int kLongRepeats = 3;
constexpr double kMaxIterations = 1e7;

const char* name_of(Unit unit) {
  switch (unit) {
    case Unit::kGigabytesPerSecond: return "GB/s";
    case Unit::kMillionsPerSecond: return "M/s";
    case Unit::kMicroseconds: break;
  }
  return "us";
}

double figure_of(Unit unit, std::size_t bytes, double seconds) {
  switch (unit) {
    case Unit::kGigabytesPerSecond: return static_cast<double>(bytes) / seconds * 1e-9;
    case Unit::kMillionsPerSecond: return static_cast<double>(bytes) / 8 / seconds * 1e-6;
    case Unit::kMicroseconds: break;
  }
  return seconds * 1e6;
}

/// Every decision rests on the slowest PE's time, which all know, so all decide alike.
Row measure(Workspace& space, const Point& point, const Plan& plan) {
  const Trial trial = point.benchmark.prepare(space, point.bytes);
  const auto sample = [&](int iterations) { return space.consensus.max(trial.run(iterations)); };
  const double wanted = plan.sample_us * 1e-6;

  sample(1);  // Loads the kernels and touches the pages.
  int iterations = 1;
  double seconds = sample(iterations);
  while (trial.calibrate && seconds < 0.7 * wanted && iterations < kMaxIterations) {
    const double factor = std::min(100.0, wanted / std::max(seconds, 1e-9));
    iterations = static_cast<int>(std::min(kMaxIterations, std::ceil(iterations * factor)));
    seconds = sample(iterations);
  }

  const Unit unit = point.benchmark.unit;
  Row row{point.benchmark.name, point.bytes, name_of(unit),  {},
          iterations,           trial.grid,  trial.footprint};
  const bool is_long = iterations == 1 && seconds > kLongSample * wanted;
  const int repeats = is_long ? std::min(plan.repeats, kLongRepeats) : plan.repeats;
  for (int i = 0; i < repeats; ++i) {
    row.samples.push_back(figure_of(unit, point.bytes, sample(iterations) / iterations));
  }
  row.verified = space.consensus.all(trial.verify());
  return row;
}

int run(const Plan& plan) {
  if (Place().pes < 2) {
    example::fail("the benchmarks need 2 PEs or more: anyshmem-run -n 2 anyshmem-bench");
  }
  const Startup startup(plan.init, kHasGpu);
  Workspace space;
  std::optional<Report> report;
  if (space.pe == 0) {
    report.emplace(
        Setup{kLibrary, std::string(kDevice), space.device.name, space.pes,
              space.device.multiProcessorCount, static_cast<std::size_t>(space.device.l2CacheSize)},
        plan.json);
    for (const Row& row : startup.rows()) report->add(row);
  }
  bool verified = true;
  for (const Point& point : plan.points) {
    const Row row = measure(space, point, plan);
    if (report) report->add(row);
    if (report && !row.verified) {
      std::fprintf(stderr, "error: %s left wrong data at %zu bytes\n", row.name.c_str(), row.bytes);
    }
    verified = verified && row.verified;
  }
  return verified ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  // The cooperative launches here do not fill a PE's share of the GPU, so MPS may hold it to that.
  if (const char* share = std::getenv("ANYSHMEM_MPS_SHARE")) {
    setenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", share, 0);
  }
  return bench::run(bench::read_plan(argc, argv, (bench::kHasGpu ? 1024 : 16) * bench::kMiB));
}
