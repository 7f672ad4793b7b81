#include "plan.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <set>
#include <sstream>
#include <string>

#include "../../examples/common/options.hpp"

namespace bench {
namespace {

constexpr char kInit[] = "init";
constexpr std::size_t kSweepFirst = 8;
constexpr std::size_t kSweepLast = 64 * kMiB;

struct Selection {
  std::set<std::string> names;
  bool sweep = false;
  std::size_t min_bytes = 0;
  std::size_t max_bytes = 0;

  [[nodiscard]] bool has(const std::string& name) const {
    return names.empty() || names.count(name) > 0;
  }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  std::vector parts = {floor_cases,      bandwidth_cases, latency_cases,    busy_target_cases,
                       collective_cases, jacobi_cases,    application_cases};
#ifndef BENCH_NVSHMEM_CASES
  parts.push_back(tile_cases);
#endif
  for (const auto part : parts) {
    for (const Case& benchmark : part()) cases.push_back(benchmark);
  }
  return cases;
}

std::size_t parse_size(const std::string& text) {
  std::size_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  const std::string suffix(stop, end);
  const std::size_t unit = suffix == "K" ? kKiB : suffix == "M" ? kMiB : suffix.empty() ? 1 : 0;
  const std::size_t bytes = number <= 1024 * kMiB ? number * unit : 0;
  if (error != std::errc() || bytes < 8 || bytes > 1024 * kMiB || (bytes & (bytes - 1)) != 0) {
    example::fail("'" + text + "' is not a power of two from 8 to 1024M, such as 64, 4K or 16M");
  }
  return bytes;
}

void add_names(const std::string& list, const std::vector<Case>& cases, Selection& selection) {
  std::istringstream names(list + ",");
  for (std::string name; std::getline(names, name, ',');) {
    const auto is_named = [&](const Case& benchmark) { return name == benchmark.name; };
    if (name != kInit && std::none_of(cases.begin(), cases.end(), is_named)) {
      example::fail("there is no case '" + name + "'; see --list");
    }
    selection.names.insert(name);
  }
}

std::set<std::size_t> sizes_of(const Case& benchmark, const Selection& selection) {
  std::set<std::size_t> sizes;
  for (const std::size_t bytes : benchmark.headline) {
    sizes.insert(std::min(bytes, selection.max_bytes));
  }
  if (selection.sweep && benchmark.sizes == Sizes::kSweep) {
    for (std::size_t bytes = kSweepFirst; bytes < 4 * kSweepLast; bytes *= 4) {
      sizes.insert(std::min({bytes, kSweepLast, selection.max_bytes}));
    }
  }
  sizes.erase(sizes.begin(), sizes.lower_bound(selection.min_bytes));
  return sizes;
}

[[noreturn]] void list_and_exit(const Plan& plan) {
  constexpr char kLine[] = "%-18s %10zu  %s\n";
  if (plan.init) std::printf(kLine, kInit, std::size_t{0}, "init and first allocations; memory");
  for (const Point& point : plan.points) {
    std::printf(kLine, point.benchmark.name, point.bytes, point.benchmark.description);
  }
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

Plan read_plan(int argc, char** argv, std::size_t default_max_bytes) {
  const std::vector<Case> cases = all_cases();
  Plan plan;
  Selection selection;
  selection.max_bytes = default_max_bytes;
  bool list = false;

  example::Options options(
      "Measures bandwidths, latencies, collectives and two applications, and checks their data.\n"
      "Usage: [anyshmem-run -n N] anyshmem-bench [--device=cpu|cuda|hip] [options]\n"
      "By default it runs 2 PEs on the GPU that is present, else on the cpu device.");
  options.add("--only", "CASE,...", "run only these cases",
              [&](const std::string& names) { add_names(names, cases, selection); });
  options.flag("--sweep", selection.sweep, "add sizes from 8 B to 64 MiB to the headline sizes");
  options.add("--min-bytes", "SIZE", "leave out smaller sizes",
              [&](const std::string& size) { selection.min_bytes = parse_size(size); });
  options.add(
      "--max-bytes", "SIZE",
      "cut larger sizes down to this (default " + std::to_string(default_max_bytes / kMiB) + "M)",
      [&](const std::string& size) { selection.max_bytes = parse_size(size); });
  options.number("--repeats", plan.repeats, 1, 1000, "samples to take the median of");
  options.number("--sample-us", plan.sample_us, 1, 10'000'000, "microseconds that a sample lasts");
  options.flag("--json", plan.json, "print JSON instead of a table");
  options.flag("--list", list, "print the cases and sizes that would run, and stop");
  options.parse(argc, argv);
  if (selection.min_bytes > selection.max_bytes) example::fail("--min-bytes exceeds --max-bytes");

  plan.init = selection.has(kInit);
  for (const Case& benchmark : cases) {
    if (!selection.has(benchmark.name)) continue;
    for (const std::size_t bytes : sizes_of(benchmark, selection)) {
      plan.points.push_back({benchmark, bytes});
    }
  }
  if (!plan.init && plan.points.empty()) {
    example::fail("the chosen cases have no size of --min-bytes or more; see --list and --sweep");
  }
  if (list) list_and_exit(plan);
  return plan;
}

}  // namespace bench
