// HIP's kernel language and runtime on the cpu device.
#pragma once

// Programs rely on HIP's header for these, in the global namespace.
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "detail/amd_builtins.hpp"
#include "detail/atomics.hpp"
#include "detail/launch.hpp"
#include "detail/math.hpp"
#include "detail/qualifiers.hpp"
#include "detail/thread.hpp"
#include "detail/vector_types.hpp"
#include "detail/wave.hpp"
#include "hip_runtime_api.h"
