// The header under its deprecated name.
#pragma once

#include "../shmem.h"
