#!/bin/bash
# Jobs of $PROGRAM, whose scenarios are in main.cpp.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"
export ANYSHMEM_TIMEOUT=${ANYSHMEM_TIMEOUT:-30}

# passes <PEs> <scenario>...
passes() {
  succeeds anyshmem-run -n "$1" "$PROGRAM" "${@:2}"
  has_lines "$1" "has passed" || fail "some PE has not passed"
}

# fails <mistake> <pattern>
fails() {
  succeeds anyshmem-run -n 3 "$PROGRAM" fault "$1"
  expect_output "$2"
  has_lines 3 "^the job has failed" || fail "some PE has not noticed"
}

over_ucx() { export ANYSHMEM_TRANSPORT=ucx UCX_TLS=tcp; }

test_any_shape_alone() {
  passes 1 shapes 1
}

test_any_shape_direct() {
  passes 2 shapes 2
  passes 5 shapes 3
}

test_any_shape_in_uneven_nodes() {
  ANYSHMEM_P2P=0+2+3,1+4 passes 5 shapes 4
}

test_any_shape_where_nodes_overlap() {
  ANYSHMEM_P2P=0-1,1-2,2-3 ANYSHMEM_PEER_ATOMICS=off passes 4 shapes 5
}

test_cpu_any_shape_in_chaos() {
  ANYSHMEM_CHAOS=1 ANYSHMEM_P2P=0-1 passes 3 shapes 6
  ANYSHMEM_CHAOS=2 passes 2 shapes 9
}

test_cpu_any_shape_with_one_resident_work_group() {
  ANYSHMEM_CPU_RESIDENT_GROUPS=1 passes 2 shapes 10
}

test_mpi_any_shape_proxied_and_mixed() {
  ROCSHMEM_BACKEND=ro passes 2 shapes 7
  ANYSHMEM_PES_PER_NODE=2 passes 4 shapes 8
}

test_gpu_full_size() {
  ANYSHMEM_SCOPE=system passes 4 full-size
}

test_a_token_crosses_once_for_each_node() {
  ANYSHMEM_P2P=0-2,3-5 passes 6 traffic 3
}

test_a_copy_behind_a_combine_does_not_block_the_proxy() {
  ANYSHMEM_P2P=off passes 4 copy
}

test_refused_calls_send_nothing() {
  passes 2 refusals
}

test_bad_input_names_the_rank_and_the_value() {
  fails expert "token 2 of rank 1 chooses expert 12, which is neither -1 nor from 0 to 11"
  fails negative "token 2 of rank 1 chooses expert -2, which"
  fails choice "token 2 of rank 1 chooses expert [0-9]+, but was dispatched with [0-9]+"
  fails rows "rank 1 needs [0-9]+ rows for expert [4-7], but has room for 1"
}

test_ranks_that_disagree_are_named() {
  fails hidden "disagree on the hidden size: .*rank 1 has 256"
  fails format "disagree on the format: .*rank 1 has FP8"
  fails routing "disagree on the routing .*rank 1 has that of round 1"
  fails destroy "disagree on the call: rank . has a dispatch, but rank 1 has destroyed the exchange"
  ANYSHMEM_P2P=off fails call "disagree on the call: .*rank 1 has a combine"
}

test_a_stall_names_the_absent_rank() {
  ANYSHMEM_STALL_REPORT=0.3 ANYSHMEM_TIMEOUT=1.5 fails absent "dispatch: .*timed out .*for rank 1 \(PE 1\)"
  expect_output "still waiting after .* for rank 1 \(PE 1\), which has not sent its part"
}

test_a_silent_rank_is_masked() {
  ANYSHMEM_P2P=0+2,1+3 passes 4 loss sleeps
  expect_output "PE 0: rank 1 \(PE 1\) has been silent for 1.5 s"
  expect_output "PE 1: rank 0 \(PE 0\) has gone on without this one"
}

test_a_rank_is_masked_by_hand() {
  passes 3 loss mask
}

test_a_masked_rank_learns_of_it_and_can_rejoin() {
  ANYSHMEM_P2P=0+2,1+3 passes 4 rejoin 0
  expect_output "PE 1: rank 0 \(PE 0\) has gone on without this one"
  passes 3 rejoin 3
}

test_waiting_ranks_are_not_masked() {
  passes 3 waiting
}

test_the_others_outlive_a_killed_rank() {
  export ANYSHMEM_ON_ERROR="return"
  # Without atomics between them the PEs have proxies, but send no token through those.
  ANYSHMEM_PEER_ATOMICS=off expect_status 137 anyshmem-run --no-mps -n 3 "$PROGRAM" loss dies
  expect_output "PE 2: rank 1 \(PE 1\) has died; dispatch and combine mask it"
  expect_output "PE 0 has passed"
  expect_output "PE 2 has passed"
}

test_a_call_that_needs_the_dead_rank_fails_the_job() {
  ANYSHMEM_ON_ERROR="return" expect_status 137 anyshmem-run --no-mps -n 3 "$PROGRAM" loss is-missed
  expect_output "waits for PE 1, which has died"
}

# decodes <PEs> <plan>: with a plan of decoding.hpp in which some rank is killed.
decodes() {
  ANYSHMEM_ON_ERROR="return" expect_status 137 anyshmem-run --no-mps -n "$1" "$PROGRAM" decode "$2"
  expect_no_output FAILED
}

# expect_survivors <masked ranks> <PE>...
expect_survivors() {
  local pe
  for pe in "${@:2}"; do
    expect_output "^PE $pe masks $1$"
    expect_output "^PE $pe has passed"
    expect_no_output "PE $pe (has died|is out of reach)"
  done
}

# The ranks could be silent for longer than the job may wait, so only their deaths can mask them.
outlives_two_kills() {
  decodes 4 "100 finalize kill 1 2 kill 0 5"
  expect_output "PE 2: rank 1 \(PE 1\) has died.*; dispatch and combine mask it"
  expect_output "PE 3: rank 0 \(PE 0\) has died.*; dispatch and combine mask it"
  expect_survivors "0 1" 2 3
  expect_no_output "are dropped"
}

# thaws <pattern> <plan>: of four ranks, one is stopped until the others have printed such a line.
thaws() {
  : >output
  anyshmem-run --no-mps -n 4 "$PROGRAM" decode "$2" >output 2>&1 &
  trap 'kill $! 2>/dev/null; rm -rf "$scratch"' EXIT
  eventually has_lines 3 "$1"
  kill -CONT "$(sed -n 's/^process \(.*\) stops$/\1/p' output)"
  wait $! || fail "the job has status $?"
  trap 'rm -rf "$scratch"' EXIT
  has_lines 4 "has passed" || fail "some PE has not passed"
  expect_output "PE 0: rank 1 \(PE 1\) has been silent for 1.5 s"
  expect_survivors 1 0 2 3
}

test_kills_across_nodes_are_outlived() {
  ANYSHMEM_P2P=0+2,1+3 outlives_two_kills
}

test_cpu_kills_are_outlived_in_chaos() {
  ANYSHMEM_CHAOS=1 ANYSHMEM_P2P=off outlives_two_kills
}

test_a_stopped_rank_holds_up_nobody_and_rejoins() {
  ANYSHMEM_P2P=0+2,1+3 thaws "^PE . masks 1$" "1.5 rejoin stop 1 2"
}

test_cpu_finalize_waits_for_no_stopped_rank() {
  ANYSHMEM_P2P=off thaws "has passed" "1.5 finalize stop 1 3"
}

test_cpu_other_calls_to_a_dead_rank_across_nodes_name_it() {
  export ANYSHMEM_P2P=0+2
  decodes 3 "100 put kill 1 0"
  expect_output "PE 2: warning: puts and atomics to PE 1 are dropped, since it has died"
  expect_survivors 1 0 2
  decodes 3 "100 get kill 1 0"
  expect_output "a get or a fetch of PE .: waits for PE 1, which has died"
  decodes 3 "100 barrier kill 1 0"
  expect_output "test: waits for PE 1, which has died"
  has_lines 2 "^the job has failed" || fail "some PE has not noticed"
}

test_ucx_kills_are_outlived() {
  over_ucx
  ANYSHMEM_PES_PER_NODE=2 outlives_two_kills
}

test_ucx_a_stopped_rank_holds_up_nobody() {
  over_ucx
  ANYSHMEM_PES_PER_NODE=2 thaws "^PE . masks 1$" "1.5 rejoin stop 1 3"
}

test_ucx_cpu_a_stopped_rank_holds_up_no_rma() {
  over_ucx
  ANYSHMEM_UCX_RMA=on ROCSHMEM_BACKEND=ro thaws "^PE . masks 1$" "1.5 rejoin stop 1 2"
}

test_mpi_a_death_fails_the_job() {
  export ANYSHMEM_TRANSPORT=mpi ANYSHMEM_PES_PER_NODE=2 ANYSHMEM_ON_ERROR="return"
  ! anyshmem-run --no-mps -n 4 "$PROGRAM" loss dies >output 2>&1 || fail "the job has succeeded"
  expect_output "PE 1 has died, or exited without finalize"
  expect_no_output "the job goes on|has passed"
}

run_case "$@"
