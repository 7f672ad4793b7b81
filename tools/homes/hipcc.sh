#!/bin/sh
bin=$(dirname "$(readlink -f "$0")")/../@to_bin@
exec "$bin/anyshmem-c++" --as=@name@ --device=@device@ "$@"
