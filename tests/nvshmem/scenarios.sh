#!/bin/bash
# How programs of NVSHMEM start, end and fail. $SCENARIOS is scenarios.cu, built for one device.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"

scenario() { anyshmem-run -n "$1" "$SCENARIOS" "$2"; }

# fails_with <PEs> <scenario> <pattern>
fails_with() {
  expect_status 1 scenario "$1" "$2"
  expect_output "^anyshmem: PE [0-9]+: $3"
}

test_the_gpu_may_be_chosen_after_init() {
  succeeds scenario 3 late
  expect_output "PE 2: status [24], 3 mapped"
  succeeds scenario 2 one_gpu
  ANYSHMEM_BIND_GPU=late succeeds scenario 2 one_gpu_as_rocshmem
}

test_a_gpu_chosen_before_init_is_bound_at_once() {
  succeeds scenario 2 early
  succeeds scenario 3 one_chooses_early
}

test_a_job_need_never_bind() {
  succeeds scenario 2 never_binds
  expect_lines "PE 0 of 2" "PE 1 of 2"
  succeeds scenario 2 nested
}

test_attributes_may_hold_rubbish() {
  succeeds "$SCENARIOS" by_id
}

test_a_global_exit_works_unbound_and_in_a_kernel() {
  expect_status 5 scenario 3 exit_unbound
  expect_status 6 scenario 2 exit_in_kernel
}

test_a_pe_that_does_not_bind_is_named() {
  fails_with 2 one_never_binds ".*mismatch: .*(malloc of 8 bytes.*finalize|finalize.*malloc)"
  expect_status 3 scenario 2 one_dies_unbound
}

test_on_cpu_binding_waits_beyond_the_limit_of_init() {
  export ANYSHMEM_STALL_REPORT=0.2 ANYSHMEM_INIT_TIMEOUT=2
  succeeds scenario 2 one_is_slow
  expect_output "nvshmem_malloc: still waiting after 0.2 s for PE 1"
  ANYSHMEM_TIMEOUT=1 expect_status 70 scenario 2 one_is_slow
  expect_output "PE 0: nvshmem_malloc: PE 1 did not reach the next step"
}

test_a_stall_names_the_callers_function() {
  export ANYSHMEM_TIMEOUT=0.2
  fails_with 1 stall "nvshmem_int_wait_until: .* to be >= 1; it is 0"
  fails_with 1 stall_on_stream "nvshmemx_int_wait_until_on_stream: .* to be <= -1; it is 0"
  fails_with 2 stall_by_id "nvshmemx_team_init: .*for 1 more of the team's PEs"
}

test_a_wrong_argument_gets_its_line() {
  fails_with 1 bad_pe "nvshmem_int_put: PE 9 is out of range 0 to 0"
  fails_with 1 bad_signal "nvshmemx_signal_op: unknown signal operation 1( |$)"
  fails_with 1 bad_comparison "nvshmemx_int_wait_until_on_stream: unknown comparison 6"
  fails_with 1 bad_stride "nvshmemx_iput32_on_stream: a stride is 0, but must be at least 1"
  fails_with 1 overrun "nvshmem_get128: cannot access 32 bytes"
  fails_with 1 bad_team "nvshmem_barrier: team -7 is invalid or has been destroyed"
  fails_with 1 invalid_team "nvshmem_int_sum_reduce: the team is NVSHMEM_TEAM_INVALID"
  fails_with 1 destroyed_team "nvshmemx_barrier_block: .*is invalid or has been destroyed"
  expect_output "team $(grep -oP '^destroyed \K\d+' output) is invalid"
  fails_with 2 same_index "nvshmemx_team_init: mismatch: PEs 0 and 1 both ask for index 0"
  expect_status 1 "$SCENARIOS" bad_flags
  expect_output "nvshmemx_init_attr: the flags are 1, but must be 0 or one of"
}

test_a_grid_that_does_not_fit_is_refused() {
  succeeds scenario 1 too_many_groups
  expect_output "nvshmemx_collective_launch: cannot launch 1048576 x 1 x 1 .*; [0-9]+ fit"
  expect_output "^NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED$"
}

test_the_node_is_the_machine_whatever_is_mapped() {
  NVSHMEM_DISABLE_P2P=1 NVSHMEM_REMOTE_TRANSPORT=None NVSHMEM_IB_GID_INDEX=3 succeeds scenario 2 late
  expect_output "PE 1: status [24], 1 mapped"
  expect_no_output "^anyshmem"
}

test_on_cpu_the_symmetric_size_is_no_cap() {
  NVSHMEM_SYMMETRIC_SIZE=1M succeeds scenario 1 large_block
  expect_lines "allocated: 1"
  NVSHMEM_MAX_MEMORY_PER_GPU=4M succeeds scenario 1 large_block
  expect_output "NVSHMEM_MAX_MEMORY_PER_GPU"
  expect_output "allocated: 0"
}

test_on_cpu_settings_are_checked_and_print() {
  NVSHMEM_HEAP_KIND=gpu expect_status 1 "$SCENARIOS" late
  expect_output 'nvshmem_init: NVSHMEM_HEAP_KIND is "gpu", but must be device'
  NVSHMEM_INFO=1 NVSHMEM_DEBUG=INFO NVSHMEM_DEBUG_FILE=log.%p succeeds scenario 2 late
  expect_output '^    Now: NVSHMEM_DEBUG="INFO"'
  [[ $(cat log.[0-9]* | grep -c "the heap may grow") == 2 ]] || fail "no log for each PE"
}

test_on_cpu_what_a_gpu_cannot_say_is_said() {
  fails_with 1 kernel_unbound "nvshmem_n_pes: .*init has not bound a GPU yet"
  ANYSHMEM_TIMEOUT=0.2 fails_with 1 stall_in_warpgroup ".*for its other warps to make the same call"
}

test_on_cpu_a_trace_has_the_callers_names() {
  ANYSHMEM_TRACE=trace.json succeeds scenario 2 traced
  for name in nvshmemx_int_p_on_stream nvshmem_int_p nvshmem_barrier_all nvshmem_malloc; do
    grep -q "\"$name\"" trace.json || fail "the trace lacks $name"
  done
}

run_case "$@"
