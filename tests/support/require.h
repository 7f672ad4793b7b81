// The check of the test programs that do without GoogleTest, in C or C++. It is for host code only.
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): C includes this file too.
#include <stdio.h>    // NOLINT(modernize-deprecated-headers)
#include <unistd.h>

/// Ends the process with status 3 unless the condition holds.
static inline void require(bool holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "FAILED: %s\n", what);
  _exit(3);
}

#define TEXT_OF(token) #token
#define LINE_TEXT(line) "line " TEXT_OF(line)
#define REQUIRE(condition) require(condition, LINE_TEXT(__LINE__) ": " #condition)
