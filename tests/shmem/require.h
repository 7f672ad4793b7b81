#pragma once

#include <stdio.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)

static inline void require(int holds, const char* text) {
  if (holds) return;
  fprintf(stderr, "not so: %s\n", text);
  _exit(3);
}

/// In main: runs the function if the argument is its name.
#define SCENARIO(function) \
  if (strcmp(argv[1], #function) == 0) return function(), 0
