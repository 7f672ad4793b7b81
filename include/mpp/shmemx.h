// The header under its deprecated name.
#pragma once

#include "../shmemx.h"
