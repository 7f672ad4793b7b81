#include "kernels.hpp"

bench::Launch* bench::launch_watched = launch;
