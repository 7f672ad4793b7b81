#include "report.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace bench {
namespace {

constexpr int kFormat = 1;

std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

std::string quoted(const std::string& text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return result + '"';
}

std::string readable(std::size_t bytes) {
  if (bytes == 0) return "";
  if (bytes % kMiB == 0) return std::to_string(bytes / kMiB) + " MiB";
  if (bytes % kKiB == 0) return std::to_string(bytes / kKiB) + " KiB";
  return std::to_string(bytes) + " B";
}

const char* truth(bool value) { return value ? "true" : "false"; }

}  // namespace

Report::Report(const Setup& setup, bool json) : json_(json), l2_bytes_(setup.l2_bytes) {
  const std::string share = setting("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "none");
  const std::string scope = setting("ANYSHMEM_SCOPE", "auto");
  const std::string backend = setting("ROCSHMEM_BACKEND", "auto");
  if (json_) {
    std::printf(R"({"format": %d, "library": %s, "device": %s, "card": %s, "pes": %d, )"
                R"("multiprocessors": %d, "l2_bytes": %zu, "mps_share": %s, "scope": %s, )"
                R"("backend": %s, "rows": [)"
                "\n",
                kFormat, quoted(setup.library).c_str(), quoted(setup.device).c_str(),
                quoted(setup.card).c_str(), setup.pes, setup.multiprocessors, setup.l2_bytes,
                quoted(share).c_str(), quoted(scope).c_str(), quoted(backend).c_str());
  } else {
    std::printf("%s on %s (%s): %d PEs of %d multiprocessors, L2 of %zu KiB\n",
                setup.library.c_str(), setup.card.c_str(), setup.device.c_str(), setup.pes,
                setup.multiprocessors, setup.l2_bytes / kKiB);
    std::printf("MPS share in percent: %s; scope: %s; backend: %s\n\n", share.c_str(),
                scope.c_str(), backend.c_str());
    std::printf("%-18s %9s %11s %-4s %11s %11s %11s %6s\n", "case", "size", "median", "", "least",
                "most", "grid", "in L2");
  }
  std::fflush(stdout);
}

Report::~Report() {
  if (json_) std::printf("]}\n");
  std::fflush(stdout);
}

void Report::add(Row row) {
  std::vector<double>& samples = row.samples;
  std::sort(samples.begin(), samples.end());
  const double median = (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
  const bool fits = row.footprint <= l2_bytes_;
  if (json_) {
    std::printf(R"(%s{"name": "%s", "bytes": %zu, "unit": "%s", "median": %.6g, "min": %.6g, )"
                R"("max": %.6g, "repeats": %zu, "iterations": %d, "groups": %d, "threads": %d, )"
                R"("fits_l2": %s, "verified": %s})"
                "\n",
                separator_, row.name.c_str(), row.bytes, row.unit.c_str(), median, samples.front(),
                samples.back(), samples.size(), row.iterations, row.grid.groups, row.grid.threads,
                truth(fits), truth(row.verified));
    separator_ = ",";
  } else {
    const std::string grid =
        std::to_string(row.grid.groups) + " x " + std::to_string(row.grid.threads);
    const char* in_l2 = fits ? "yes" : "no";
    std::printf("%-18s %9s %11.3f %-4s %11.3f %11.3f %11s %6s%s\n", row.name.c_str(),
                readable(row.bytes).c_str(), median, row.unit.c_str(), samples.front(),
                samples.back(), row.grid.groups > 0 ? grid.c_str() : "",
                row.footprint > 0 && l2_bytes_ > 0 ? in_l2 : "",
                row.verified ? "" : "  WRONG DATA");
  }
  std::fflush(stdout);
}

}  // namespace bench
