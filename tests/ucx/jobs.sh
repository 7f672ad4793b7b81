#!/usr/bin/env bash
# Jobs over UCX on one machine, where it uses the loopback interface. PLUGIN is the plug-in's file.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"
# shellcheck source=tests/ucx/common.sh
source "$(dirname "$0")/common.sh"

launcher=$(command -v anyshmem-run)
plain=$(command -v mpi_plain-cpu)

job() { ANYSHMEM_TRANSPORT=ucx timeout 250 anyshmem-run -n "$@"; }
with_rma() { ANYSHMEM_UCX_RMA=on "$@"; }

test_the_launcher_starts_no_mpirun() {
  ANYSHMEM_MPIRUN=false succeeds mixed job 3 "$plain" exchange
  expect_paths 2 ddp ddp ppd
  expect_ucx_silent
  # With no mpirun on PATH, nothing has to be asked for.
  ROCSHMEM_BACKEND=ro succeeds timeout 100 env PATH="$PWD" "$launcher" -n 2 "$plain" exchange
  expect_paths 2 dp pd
}

test_the_choice_is_told_with_its_reason() {
  succeeds with_rma mixed job 3 anyshmem-info --paths --device=cpu
  expect_output '^  The proxies use UCX, since ANYSHMEM_TRANSPORT asks for it'
  expect_output '^  UCX [0-9.]+ runs over TCP, on these devices \(the job is on one machine\)'
  expect_output '^    lo: PE 0, PE 1, PE 2$'
  expect_output '^  Large transfers within the heap go by RMA'
  SHMEM_DEBUG=1 succeeds proxied job 2 "$plain" exchange
  expect_output '^  All data goes as messages, since UCX does not find an RDMA card'
  ANYSHMEM_DEVICE=cpu succeeds anyshmem-info
  expect_output "^  ucx +UCX [0-9.]+, through .*/${PLUGIN##*/}"
  expect_output 'no RDMA card'
}

test_a_job_under_mpirun_keeps_mpi_unless_it_asks() {
  [[ -e ${PLUGIN/_ucx./_mpi_openmpi.} ]] || exit 77
  export SHMEM_DEBUG=1 ROCSHMEM_BACKEND=ro OMPI_MCA_btl_tcp_if_include=lo
  succeeds timeout 100 anyshmem-run -n 2 "$plain" exchange
  expect_output 'The proxies use MPI, since UCX does not find an RDMA card'
  succeeds job 2 --mpi "$plain" exchange
  expect_output 'The proxies use UCX'
  expect_paths 2 dp pd
  expect_status 9 job 2 --mpi "$plain" global_exit
}

test_one_node_loads_no_plugin_and_a_missing_one_is_named() {
  with_plugins
  ANYSHMEM_P2P=off succeeds job 2 "$plain" exchange
  fails proxied job 2 "$plain" exchange
  expect_output "PE .: rocshmem_init: this job needs the plug-in for UCX, but there is no .*/lib/"
}

test_a_device_that_ucx_cannot_use_is_named() {
  UCX_NET_DEVICES=absent0 fails proxied job 2 "$plain" exchange
  expect_output 'PE .: rocshmem_init: starting UCX on absent0 failed: '
}

test_the_plugin_exports_only_its_entry_points() {
  succeeds nm -D --defined-only --format=just-symbols "$PLUGIN"
  expect_lines anyshmem_open_network anyshmem_plugin_version anyshmem_survey_network
}

test_the_programs_signal_handlers_stay() {
  succeeds proxied job 2 ucx_cases-cpu keep_handlers
}

test_rma_follows_the_heap_as_it_grows_and_shrinks() {
  ANYSHMEM_TRACE=trace.json succeeds with_rma proxied job 2 ucx_cases-cpu reuse_the_heap
  expect_ucx_silent
  for kind in put get; do grep -q "\"UCX $kind\"" trace.json || fail "no $kind went by RMA"; done
  ! grep -q '"send large"' trace.json || fail "a transfer within the heap went as a message"
}

test_a_quiet_for_one_pe_does_not_wait_for_a_stopped_one() {
  succeeds proxied job 3 ucx_cases-cpu quiet_beside_a_stopped_pe
  succeeds with_rma proxied job 3 ucx_cases-cpu quiet_beside_a_stopped_pe
}

# The hip device's host code on the emulator, whose GPU memory UCX does not know.
test_gpu_data_is_staged_with_one_notice() {
  command -v hip-host-api-tests >/dev/null || exit 77
  export TEST_HIP_HOST=1
  succeeds with_rma proxied job 2 hip-host-api-tests \
    '--gtest_filter=Ordering.Data*:Copy.AnyLength*:LifeCycle.Init*'
  has_lines 1 'PE 0: .*note: GPU data is staged through host memory, since UCX' ||
    fail "there must be one notice"
  expect_no_output 'PE 1: .*staged'
}

across_nodes='--gtest_filter=Collectives.Middling*:Collectives.AKernelsAlltoall*:Collectives.ARounded*'

# Three nodes of 2 PEs and one of 1, and then five nodes of 1.
test_halving_and_combined_pieces_work_on_uneven_nodes_under_chaos() {
  command -v api-tests-cpu >/dev/null || exit 77
  ANYSHMEM_PES_PER_NODE=2 ANYSHMEM_CHAOS=2 succeeds with_rma job 7 api-tests-cpu "$across_nodes"
  ANYSHMEM_CHAOS=3 succeeds proxied job 5 api-tests-cpu "$across_nodes"
}

test_halving_works_for_a_host_that_cannot_load_from_the_heap() {
  command -v hip-host-api-tests >/dev/null || exit 77
  TEST_HIP_HOST=1 ANYSHMEM_PES_PER_NODE=2 succeeds job 6 hip-host-api-tests "$across_nodes"
}

test_a_failure_or_an_exit_ends_the_job() {
  expect_status 9 proxied job 3 "$plain" fail
  expect_status 9 proxied job 3 "$plain" global_exit
  fails proxied job 3 "$plain" vanish
  expect_output 'PE [02]: .*PE 1 has died'
}

test_128_pes_connect_at_first_use_and_stay_within_their_memory() {
  ANYSHMEM_PES_PER_NODE=4 ANYSHMEM_INIT_TIMEOUT=240 succeeds with_rma job 128 ucx_cases-cpu count_resources
  cat output
}

run_case "$@"
