#include "kernels.hpp"

bench::Launch* const bench::launch_watched = launch;
