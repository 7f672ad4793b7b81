#!/bin/sh
# nvcc optimizes kernels unless it is told not to. A later -O overrides this one.
bin=$(dirname "$(readlink -f "$0")")/../@to_bin@
exec "$bin/anyshmem-c++" --as=@name@ --device=@device@ -O2 "$@"
