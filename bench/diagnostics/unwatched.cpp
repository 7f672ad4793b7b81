#define ANYSHMEM_DETAIL_UNWATCHED  // Waits are bare loops.

#include "kernels.hpp"

bench::Launch* bench::launch_unwatched = launch;
