# What the tests of jobs under MPI and under Slurm share. Source it after cases.sh.
# shellcheck shell=bash

# The machine may have fewer cores than a job has PEs.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0

fails() {
  local status=0
  "$@" >output 2>&1 || status=$?
  ((status != 0 && status != 124)) || fail "status $status: $*"
  expect_no_output FAILED
}

# expect_paths <times> <paths of PE 0> <paths of PE 1>...: d is direct and p is proxied.
expect_paths() {
  local times=$1 pe=0 paths
  shift
  for paths; do
    has_lines "$times" "^PE $pe of $#: $paths\$" || fail "PE $pe lacks $paths"
    pe=$((pe + 1))
  done
}

proxied() { ROCSHMEM_BACKEND=ro "$@"; }
mixed() { ANYSHMEM_PES_PER_NODE=2 "$@"; }
