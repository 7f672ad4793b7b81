// Prints results as a table or as JSON; docs/benchmarks.md describes the format.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "case.hpp"

namespace bench {

/// What all rows of a run have in common.
struct Setup {
  std::string library;
  std::string device;
  std::string card;
  int pes = 0;
  int multiprocessors = 0;
  std::size_t l2_bytes = 0;
};

struct Row {
  std::string name;
  std::size_t bytes = 0;
  std::string unit;
  std::vector<double> samples;
  int iterations = 1;
  Grid grid = {};
  std::size_t footprint = 0;
  bool verified = true;
};

/// Each row is one line, and is flushed at once: a run that is cut short keeps what it finished.
class Report {
 public:
  Report(const Setup& setup, bool json);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report();

  void add(Row row);

 private:
  bool json_;
  std::size_t l2_bytes_;
  const char* separator_ = " ";
};

}  // namespace bench
