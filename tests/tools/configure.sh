#!/bin/bash
# What the build learns from the tools of a cluster, with scripts in their place.
# shellcheck disable=SC2016  # The scripts expand their own variables.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/cases.sh"

configure() {
  cmake -S "$SOURCE" -B build -G Ninja -DBUILD_TESTING=OFF -DANYSHMEM_DEVICES=cpu \
    -DCMAKE_BUILD_TYPE=None "$@"
}

# stand_in <name> <line>...: puts a script on PATH.
stand_in() {
  mkdir -p bin
  printf '%s\n' '#!/bin/sh' "${@:2}" >"bin/$1"
  chmod +x "bin/$1"
  PATH=$PWD/bin:$PATH
}

test_a_named_ucx_must_be_there_and_none_is_needed() {
  expect_status 1 configure -DANYSHMEM_MPICC= -DANYSHMEM_UCX="$PWD/absent"
  expect_output "ANYSHMEM_UCX names"
  succeeds configure -DANYSHMEM_MPICC= -DANYSHMEM_UCX=
  succeeds ninja -C build -t targets all
  expect_no_output anyshmem_ucx
}

test_an_mpi_wrapper_is_understood_or_refused() {
  mkdir include
  touch include/mpi.h
  stand_in cray-cc 'case $1 in' "--cray-print-opts=cflags) echo -I$PWD/include ;;" \
    '--cray-print-opts=libs) echo -L/opt/cray -Wl,--as-needed,-lmpi_gnu,--no-as-needed ;;' \
    '*) exit 1 ;;' 'esac'
  succeeds configure -DANYSHMEM_MPICC=cray-cc
  expect_output "MPI plug-in mpich, from cray-cc"
  succeeds ninja -C build -t commands anyshmem_mpi_mpich
  expect_output "-isystem $PWD/include "
  expect_output " -L/opt/cray +-Wl,--as-needed,-lmpi_gnu,--no-as-needed"

  stand_in other-cc "echo gcc -isystem $PWD/include /opt/libmpi.so -Xlinker -rpath -Xlinker /x"
  succeeds configure -DANYSHMEM_MPICC=other-cc
  succeeds ninja -C build -t commands anyshmem_mpi_mpich
  expect_output " (/opt/libmpi.so|-lmpi) +-Wl,-rpath,/x"

  expect_status 1 configure -DANYSHMEM_MPICC=false
  expect_output "names false, but it answers none of -show"
  expect_status 1 configure -DANYSHMEM_MPICC=absent
  expect_output "names absent, but it cannot be run"
}

test_a_login_node_builds_for_the_gpus_of_the_library() {
  stand_in nvidia-smi 'printf "%s\n" 8.0 6.1 8.0 10.0'
  succeeds configure -DANYSHMEM_MPICC= "-DANYSHMEM_HIP_ARCH=gfx942;gfx1100"
  stand_in nvidia-smi 'exit 9'
  succeeds configure
  succeeds ninja -C build anyshmem-c++
  touch a.cpp

  succeeds build/bin/anyshmem-c++ --device=cuda --compiler=nvcc --show -c a.cpp
  if [[ -e /dev/nvidiactl ]]; then
    expect_output " -arch=native "
  else
    [[ $(grep -oE 'sm_[0-9]+' output | xargs) == "sm_80 sm_100" ]] || fail "the wrong GPUs"
  fi
  succeeds build/bin/anyshmem-c++ --device=hip --compiler=hipcc --show -c a.cpp
  [[ -e /dev/kfd ]] || expect_output " --offload-arch=gfx942 --offload-arch=gfx1100 "
  expect_no_output gfx90a
  succeeds build/bin/anyshmem-c++ --device=hip --compiler=hipcc --gpu=gfx90a --show -c a.cpp
  expect_no_output gfx942
}

run_case "$@"
