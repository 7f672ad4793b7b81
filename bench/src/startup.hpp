// What it costs to start the library, in time and in memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "library.hpp"
#include "rendezvous.hpp"
#include "report.hpp"

namespace bench {

/// Keeps the library up while it lives.
class Startup {
 public:
  /// Only PEs that can meet beforehand know when all their contexts exist, and so which part of the
  /// GPU's memory the library then took.
  Startup(bool measure, bool has_gpu) {
    int devices = 0;
    HIP_CHECK(hipGetDeviceCount(&devices));
    HIP_CHECK(hipSetDevice(Place().pe % devices));
    HIP_CHECK(hipFree(nullptr));  // Makes the context.
    if (!measure) {
      library_.emplace();
      return;
    }
    barrier("contexts");
    const double device_before = used_on_device();
    const double host_before = resident_on_host();
    barrier("init");
    double seconds = seconds_of([&] { library_.emplace(); });

    nvshmem_barrier_all();
    const double pes = nvshmem_n_pes();
    if (has_gpu && rendezvous::available()) {
      add("memory_device", "MiB", (used_on_device() - device_before) / pes / kMiB);
      add("memory_context", "MiB", device_before / pes / kMiB);
    }
    add("memory_host", "MiB", (resident_on_host() - host_before) / kMiB);
    nvshmem_barrier_all();

    std::vector<Symmetric<char>> allocations;
    seconds += seconds_of([&] {
      for (int i = 0; i < 2; ++i) allocations.emplace_back(264 * kMiB);
    });
    // The PE that came last waited for nobody.
    add("init", "ms", Consensus().min(seconds) * 1e3);
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

 private:
  void add(const char* name, const char* unit, double value) {
    rows_.push_back({name, 0, unit, {value}});
  }

  static void barrier(const char* name) {
    if (!rendezvous::available()) return;
    rendezvous::barrier(name, Place().pe, Place().pes);
  }

  template <class Work>
  static double seconds_of(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  /// By every process on the GPU.
  static double used_on_device() {
    std::size_t available = 0;
    std::size_t total = 0;
    HIP_CHECK(hipMemGetInfo(&available, &total));
    return static_cast<double>(total - available);
  }

  /// Private and shared pages, but not code.
  static double resident_on_host() {
    std::ifstream status("/proc/self/status");
    double bytes = 0;
    for (std::string word; status >> word;) {
      double kibibytes = 0;
      if (word == "RssAnon:" || word == "RssShmem:") status >> kibibytes;
      bytes += kibibytes * kKiB;
    }
    return bytes;
  }

  std::optional<Library> library_;
  std::vector<Row> rows_;
};

}  // namespace bench
