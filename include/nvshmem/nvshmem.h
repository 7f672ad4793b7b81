// NVSHMEM's interface, with all its extensions but tiles. docs/nvshmem.md describes it.
#pragma once

// Programs count on NVSHMEM's header for these.
// NOLINTBEGIN(modernize-deprecated-headers)
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

extern "C++" {  // Programs may include this header inside extern "C".
#include <anyshmem/anyshmem.hpp>
#include <anyshmem/nvshmem/launch.hpp>
#include <anyshmem/nvshmem/queries.hpp>
#include <anyshmem/nvshmem/setup.hpp>
}

/// This is no part of the interface, but NVSHMEM's own programs report errors with it.
#define NVSHMEMI_ERROR_PRINT(...) static_cast<void>(fprintf(stderr, __VA_ARGS__))
