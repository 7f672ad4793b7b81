// What a benchmark is, apart from how it is timed and reported.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace bench {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

class Workspace;

enum class Unit {
  kMicroseconds,        // per iteration
  kGigabytesPerSecond,  // an iteration moves the trial's size
  kMillionsPerSecond,   // of the 8-byte words in the trial's size
};

struct Grid {
  int groups = 0;  // Zero where the benchmark launches no kernel of its own.
  int threads = 0;
};

/// A case made ready for one size. Both functions are collective.
struct Trial {
  Grid grid;
  /// The bytes that all PEs together touch.
  std::size_t footprint = 0;
  /// Returns the seconds that the iterations took on this PE.
  std::function<double(int iterations)> run;
  /// Whether this PE holds what the last run should have left.
  std::function<bool()> verify;
  /// Off where a run spends far longer than it reports, so that one iteration must do.
  bool calibrate = true;
};

enum class Sizes { kHeadlineOnly, kSweep };

struct Case {
  const char* name;
  const char* description;
  Unit unit;
  Sizes sizes;
  std::vector<std::size_t> headline;
  Trial (*prepare)(Workspace& space, std::size_t bytes);
};

std::vector<Case> floor_cases();
std::vector<Case> bandwidth_cases();
std::vector<Case> latency_cases();
std::vector<Case> busy_target_cases();
std::vector<Case> collective_cases();
std::vector<Case> jacobi_cases();
std::vector<Case> application_cases();

/// These are in rocSHMEM's interface, so BENCH_NVSHMEM_CASES leaves them out.
std::vector<Case> tile_cases();

}  // namespace bench
