#pragma once

#include <string.h>

#include "../support/require.h"

/// In main: runs the function if the argument is its name.
#define SCENARIO(function) \
  if (strcmp(argv[1], #function) == 0) return function(), 0
