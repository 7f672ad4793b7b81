#!/bin/bash
# Builds the programs of release 0.1 for $DEVICE, and on the cpu device runs them.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/cases.sh
source "$here/../tools/cases.sh"
examples=$here/stored/examples

cxx() { succeeds anyshmem-c++ --device="$DEVICE" ${GPU:+"--gpu=$GPU"} "$@"; }

test_unedited() {
  (cd "$here/stored" && find . -type f -printf '%P\0' | LC_ALL=C sort -z | xargs -0 sha256sum) >sums
  succeeds diff "$here/SHA256SUMS" sums
}

test_readme() {
  cxx "$here/stored/hello.cpp" -o hello
  [[ $DEVICE == cpu ]] || return 0
  succeeds anyshmem-run -n 2 ./hello
  expect_lines "PE 0 received 101" "PE 1 received 100"
}

test_jacobi() {
  cxx -O3 "$examples/jacobi/jacobi.cpp" -o jacobi
  [[ $DEVICE == cpu ]] || return 0
  succeeds anyshmem-run -n 4 ./jacobi --picture jacobi.png --size 64 --iterations 10
  expect_output "equals the serial solve, bit for bit"
  [[ -s jacobi.png ]] || fail "no picture"
}

test_moe() {
  cxx -O3 "$examples/moe/moe.cpp" -o moe
  [[ $DEVICE == cpu ]] || return 0
  succeeds anyshmem-run -n 2 ./moe --tokens 5 --hidden 64 --experts 7 --top-k 3 --groups 2 \
    --iterations 1
  expect_output "3 batches through one graph equal the serial reference"
}

test_host_to_kernel() {
  cxx -O2 "$examples/host_to_kernel/host_to_kernel.cpp" -o histogram
  [[ $DEVICE == cpu ]] || return 0
  succeeds anyshmem-run -n 4 ./histogram --keys 1000
  expect_output "^4000 keys counted; 0 PEs differ"
}

test_missing_fence() {
  cxx "$examples/missing_fence/missing_fence.cpp" -o missing_fence
  [[ $DEVICE == cpu ]] || return 0
  expect_status 1 env ANYSHMEM_CHAOS=1 anyshmem-run -n 2 ./missing_fence
  expect_output "the flag overtook the message"
  succeeds env ANYSHMEM_CHAOS=1 anyshmem-run -n 2 ./missing_fence --fixed
  expect_output "all 500 messages arrived before their flags"
}

run_case "$@"
