#!/bin/bash
# The paths that real jobs choose on the cpu device, and what anyshmem-info says of them.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"

paths() { anyshmem-info --paths --device=cpu "$@"; }
# expect_row <PE> <cell>...
expect_row() { expect_output "^ +PE $1$(printf ' +%s' "${@:2}")\$"; }

# performed_by <caller or owner> <command>...: says who performs the atomics of the command.
performed_by() {
  local who=$1 lines=() where operation atomics=("signal add" add set compare-swap)
  for where in host kernel; do
    lines+=("put, $where: by the caller" "signal set, $where: by the caller")
    for operation in "${atomics[@]}"; do lines+=("$operation, $where: by the $who"); done
  done
  [[ $who == owner ]] || atomics=()
  succeeds "${@:2}" "$STOPPED_OWNER" "${atomics[@]}"
  expect_lines "${lines[@]}"
}

test_atomics_stay_with_the_caller_where_links_have_them() {
  performed_by caller anyshmem-run -n 2
}

test_atomics_go_to_the_owner_when_switched_off() {
  ANYSHMEM_PEER_ATOMICS=off performed_by owner anyshmem-run -n 2
}

# PEs 0 and 1 see each other's GPUs, but PE 2 sees only its own.
test_atomics_go_to_the_owner_for_a_third_pes_sake() {
  # shellcheck disable=SC2016  # The PEs expand their own variables.
  local hide=(bash -c '((ANYSHMEM_PE < 2)) || export ANYSHMEM_CPU_VISIBLE_GPUS=2; exec "$@"' -)
  performed_by owner anyshmem-run -n 3 "${hide[@]}"
  succeeds anyshmem-run -n 3 "${hide[@]}" anyshmem-info --paths --device=cpu
  expect_row 0 - "stores a" "direct b"
  expect_row 2 "stores c" "stores c" -
  expect_output "^  a .*another PE's link to that heap has no native atomics"
  expect_output "^  c .*the other GPU is hidden from this PE"
}

test_info_gives_each_pairs_path_and_reason() {
  ANYSHMEM_P2P=0+2,1+3 succeeds paths
  expect_row 0 - "proxy a" "direct b" "proxy a"
  expect_row 3 "proxy a" "direct b" "proxy a" -
  expect_output "^  a .*no group of ANYSHMEM_P2P holds both"
  expect_output "^  b .*the link has native atomics"
  ANYSHMEM_GPU=0 succeeds paths 3
  expect_row 1 "direct a" - "direct a"
  expect_output "the PEs share a GPU"
  ANYSHMEM_PEER_ATOMICS=off succeeds paths
  expect_row 0 - "stores a"
  expect_output "ANYSHMEM_PEER_ATOMICS is off"
  refuses "number of PEs" anyshmem-info --paths many
}

test_a_bad_list_is_refused_by_name() {
  ANYSHMEM_P2P=0-x refuses 'ANYSHMEM_P2P is "0-x"' paths
  ANYSHMEM_P2P=0-2 expect_status 1 paths 2
  expect_output "PE [01]: anyshmem-info: ANYSHMEM_P2P names PE 2, but .* only PEs 0 to 1"
  # shellcheck disable=SC2016
  expect_status 1 anyshmem-run -n 2 bash -c '((ANYSHMEM_PE)) || export ANYSHMEM_P2P=0-1
                                             exec anyshmem-info --paths --device=cpu'
  expect_output "ANYSHMEM_P2P differs between this PE and PE"
}

test_ipc_names_the_pair_that_cannot_map() {
  ROCSHMEM_BACKEND=ipc ANYSHMEM_P2P=0-1,2 expect_status 1 paths
  expect_output "ROCSHMEM_BACKEND=ipc .* PE 0 cannot map PE 2: no group of ANYSHMEM_P2P holds both"
  ROCSHMEM_BACKEND=ipc ANYSHMEM_PEER_ATOMICS=off succeeds paths
}

run_case "$@"
