#!/bin/sh
home=$(dirname "$(dirname "$(readlink -f "$0")")")
info=$home/@to_bin@/anyshmem-info
usage="Usage: rocshmem_info [-o FILE] [--env | --envfull | --envpretty]"

settings=false
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) echo "$usage" && exit ;;
    --env | --envfull | --envpretty) settings=true ;;
    -o)
      [ $# -gt 1 ] || { echo "rocshmem_info: -o needs a file" >&2 && exit 2; }
      exec >"$2"
      shift
      ;;
    *) echo "rocshmem_info: unknown option '$1'; see --help" >&2 && exit 2 ;;
  esac
  shift
done

plugins="@USE_RO@"
proxy=OFF
[ -z "$plugins" ] || proxy="ON, through $plugins"
cat <<END
Version         : @ANYSHMEM_ROCSHMEM_VERSION@
Vendor          : anyshmem @PROJECT_VERSION@, for the @device@ device
Git hash        : @ANYSHMEM_GIT_HASH@
Install prefix  : $home
Compiled for    : @targets@
Build type      : @CMAKE_BUILD_TYPE@
USE_IPC         : ON
USE_RO          : $proxy
USE_GDA         : OFF
END
if $settings; then
  echo
  exec "$info" --settings
fi
