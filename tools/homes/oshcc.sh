#!/bin/sh
bin=$(dirname "$(readlink -f "$0")")/../@to_bin@
exec "$bin/anyshmem-cc" --as=@name@ --device=@device@ "$@"
