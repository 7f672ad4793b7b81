#!/bin/bash
# Takes the options of other libraries' oshrun and nvshmrun. What anyshmem-run cannot do goes to mpirun.
home=$(dirname "$(dirname "$(readlink -f "$0")")")
bin=$home/@to_bin@
command=$(basename "$0")
given=("$@")
options=()

# Makefiles for NVSHMEM name no run path, since its libnvshmem.a needs none.
if [[ $command == nvshmrun ]]; then
  export LD_LIBRARY_PATH=$home/@to_lib@${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi

# needs <count> <option> <what follows it>...
needs() {
  (($# - 2 >= $1)) && return
  echo "$command: $2 lacks a value" >&2
  exit 2
}

set_variable() {
  [[ ${1%%=*} =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]] || {
    echo "$command: '${1%%=*}' is not the name of a variable" >&2
    exit 2
  }
  # PEs inherit every variable, so a name without a value asks for nothing more.
  [[ $1 != *=* ]] || variables+=("$1")
}
variables=()

while [[ $1 == -* && $1 != -- ]]; do
  case $1 in
    -n | --n | -np | --np | -c) needs 1 "$@" && options+=(-n "$2") && shift ;;
    -n[0-9]* | -n=* | -np=* | --np=* | --no-mps | --mpi | --version | -h | --help) options+=("$1") ;;
    -V) options+=(--version) ;;
    -x) needs 1 "$@" && set_variable "$2" && shift ;;
    -env | -genv) needs 2 "$@" && set_variable "$2=$3" && shift 2 ;;
    # With no list of hosts, all PEs are on this machine.
    -ppn | --ppn) needs 1 "$@" && shift ;;
    # anyshmem-run needs no leave for these.
    -oversubscribe | --oversubscribe | -allow-run-as-root | --allow-run-as-root) ;;
    *)
      read -ra mpirun <<<"${ANYSHMEM_MPIRUN:-mpirun}"
      command -v "${mpirun[0]}" >/dev/null && exec "${mpirun[@]}" "${given[@]}"
      echo "$command: $1 needs an MPI launcher, but there is no '${mpirun[0]}'" >&2
      exit 2
      ;;
  esac
  shift
done
exec env "${variables[@]}" "$bin/anyshmem-run" "${options[@]}" "$@"
