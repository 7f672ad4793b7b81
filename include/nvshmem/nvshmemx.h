// NVSHMEM's interface with all its extensions.
#pragma once

#include "nvshmem.h"

extern "C++" {
#include <anyshmem/nvshmem/tiles.hpp>
}
