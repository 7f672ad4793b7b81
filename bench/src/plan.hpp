// Turns the command line into the list of measurements to make.
#pragma once

#include <cstddef>
#include <vector>

#include "case.hpp"

namespace bench {

struct Point {
  Case benchmark;
  std::size_t bytes;
};

struct Plan {
  bool init = false;
  std::vector<Point> points;
  int repeats = 7;
  int sample_us = 2000;
  bool json = false;
};

/// Ends the program after --help or --list, and on a bad option.
Plan read_plan(int argc, char** argv, std::size_t default_max_bytes);

}  // namespace bench
