#!/bin/sh
info=$(dirname "$(readlink -f "$0")")/../@to_bin@/anyshmem-info
usage="Usage: nvshmem-info [-n] [-b] [-e] [-a]    # the version, the build, the settings, or all"

version() { echo "NVSHMEM v@ANYSHMEM_NVSHMEM_VERSION@, by anyshmem @PROJECT_VERSION@"; }
build() { echo "Built for the @device@ device from commit @ANYSHMEM_GIT_HASH@"; }

[ $# -gt 0 ] || set -- -h
while getopts :nbeah option; do
  case $option in
    n) version ;;
    b) build ;;
    e) "$info" --settings ;;
    a) version && build && "$info" --settings ;;
    h) echo "$usage" ;;
    *) echo "nvshmem-info: unknown option; see -h" >&2 && exit 2 ;;
  esac || exit
done
