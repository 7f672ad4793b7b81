#pragma once

#include <optional>

#include "monitor/status_pages.hpp"

namespace anyshmem::detail {

/// How a PE tells all others that it is about to end, in a job that may have lost some. The links
/// between the machines may be cut by then, so it writes a word in every PE's status page.
/// Thread-safe.
class Farewells {
 public:
  /// What it needs of each page.
  static std::size_t bytes_for(int n_pes);
  Farewells(const StatusPages& pages, std::size_t offset) : pages_(pages), offset_(offset) {}

  /// This PE finalizes without waiting, or asks for a global exit. Each waits a short while for the
  /// PEs that are not lost to get the word.
  void announce_departure() const;
  void announce_exit(int status) const;

  /// Notes the PEs that have departed as lost. Returns the status of a global exit, if any.
  [[nodiscard]] std::optional<int> read() const;

 private:
  void announce(std::uint64_t word, std::chrono::milliseconds limit) const;

  const StatusPages& pages_;
  std::size_t offset_;
};

}  // namespace anyshmem::detail
