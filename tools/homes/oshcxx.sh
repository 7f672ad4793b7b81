#!/bin/sh
# A program on <shmem.h> has no kernels, so the host's C++ compiler takes it as it is.
bin=$(dirname "$(readlink -f "$0")")/../@to_bin@
compiler=$(command -v "@CMAKE_CXX_COMPILER@") || compiler=c++
exec "$bin/anyshmem-cc" --as=@name@ --device=@device@ --compiler="$compiler" "$@"
