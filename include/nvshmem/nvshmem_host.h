// In NVSHMEM this header has no device code. Here such code costs nothing unless a kernel uses it.
#pragma once

#include "nvshmem.h"
