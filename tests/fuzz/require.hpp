#pragma once

#include <cstdio>
#include <cstdlib>

/// Stops the fuzzer, which then saves the input.
inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", property);
  std::abort();
}
