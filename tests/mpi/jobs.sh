#!/usr/bin/env bash
# Jobs under an MPI launcher. MPI is openmpi or mpich, MPIRUN its launcher, DEVICE the device.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"
# shellcheck source=tests/mpi/common.sh
source "$(dirname "$0")/common.sh"

plain=$(command -v "mpi_plain-$DEVICE")
beside=beside_$MPI-cpu
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo UCX_NET_DEVICES=lo

launched() { ANYSHMEM_MPIRUN=$MPIRUN timeout 100 anyshmem-run -n "$@"; }

# job <PEs> <program>...
job() {
  if [[ $DEVICE == cpu ]]; then
    # After a failure Open MPI may leave files, so it gets the test's own folder.
    TMPDIR=$PWD timeout 100 "$MPIRUN" -n "$@"
  else
    launched "$@"
  fi
}

windows() { ANYSHMEM_TRANSPORT=mpi-rma "$@"; }

test_paths_are_chosen_for_each_peer() {
  succeeds job 2 "$plain" exchange
  expect_paths 2 dd dd
  succeeds proxied job 2 "$plain" exchange
  expect_paths 2 dp pd
  succeeds mixed job 3 "$plain" exchange
  expect_paths 2 ddp ddp ppd
}

test_ipc_forbids_the_proxy() {
  ROCSHMEM_BACKEND=ipc fails mixed job 3 "$plain" exchange
  expect_output 'anyshmem: PE .*ipc'
}

test_every_form_of_init() {
  succeeds proxied job 2 "$beside" every_init
  expect_paths 4 dp pd
}

test_the_program_may_finalize_what_the_library_started() {
  succeeds proxied job 2 "$beside" library_first
  expect_paths 1 dp pd
}

test_the_gpu_is_chosen_before_the_library_starts_mpi() {
  succeeds job 2 "$beside" gpu_before_mpi
}

test_a_sub_communicator() {
  succeeds proxied job 3 "$beside" subset
  expect_paths 1 dp pd
}

test_two_jobs_in_one_world() {
  succeeds proxied job 4 "$beside" disjoint
  expect_paths 2 dp pd
}

test_a_job_joined_by_id_may_be_any_part_of_the_world() {
  succeeds proxied job 2 "$beside" unique_id
  expect_paths 1 dp pd
  succeeds proxied job 3 "$beside" unique_id_for_some
  expect_paths 1 dp pd
}

test_a_low_thread_level_serves_only_the_direct_path() {
  succeeds job 2 "$beside" funneled
  expect_paths 1 dd dd
  fails proxied job 2 "$beside" funneled
  expect_output 'anyshmem: PE .*MPI_THREAD_FUNNELED; start MPI with .*MPI_THREAD_MULTIPLE'
}

test_init_after_mpi_has_ended_is_refused() {
  fails job 1 "$beside" after_mpi
  expect_output 'anyshmem: PE .*MPI is finalized'
}

test_mpi_may_end_first_only_if_no_proxy_needs_it() {
  succeeds job 2 "$beside" before_finalize
  fails proxied job 2 "$beside" before_finalize
  expect_output "anyshmem: PE .: MPI_Finalize: MPI is finalized while the job's proxy still needs"
  succeeds job 2 "$beside" from_mpi_finalize
  # MPICH turns its locks off before it calls back, even while the proxy holds one.
  [[ $MPI != mpich ]] || return 0
  succeeds proxied job 2 "$beside" from_mpi_finalize
  expect_paths 1 dp pd
}

test_a_world_that_is_not_the_job_is_refused() {
  local -x TMPDIR=$PWD
  fails anyshmem-run -n 2 "$beside" funneled
  expect_output 'rocshmem_init: .*an MPI world of its own; start the job with mpirun'
  fails anyshmem-run -n 2 "$beside" mpi_after_init
  expect_output 'rocshmem_finalize: .*an MPI world of its own; start the job with mpirun'
  succeeds anyshmem-run -n 1 "$beside" funneled
  for case in funneled given_the_world; do
    TORCHELASTIC_RUN_ID=1 RANK=0 WORLD_SIZE=2 fails "$beside" $case
    expect_output 'started 2 processes, but MPI sees only this one; use the mpirun'
  done
}

test_a_nested_init_by_communicator_gets_no_other_job() {
  fails proxied job 3 "$beside" nested
  expect_paths 1 dpp pdp ppd
  expect_output 'PE 1: rocshmem_init_thread: .*another job: one whose PE 0 is another process'
  expect_output 'rocshmem_init: this nested init asks for another job: to be PE 0 of 1'
}

test_openmpi_a_nested_init_by_id_gets_no_other_job() {
  succeeds job 4 "$plain" nest_by_id
  expect_paths 1 dd dd
  expect_output 'PE 0: rocshmem_init_attr: .*another job: one whose PE 1 is another process'
  expect_output 'rocshmem_init_attr: PE 0 is still in another job'
}

test_openmpi_threads_share_an_active_set() {
  succeeds proxied job 2 "$plain" threads_on_one_set
}

this_version='but this library is [0-9]+\.[0-9]+\.[0-9]+ \(ABI [0-9]+\)'

test_a_peer_of_another_version_is_refused() {
  for peer in 'old:0\.1' 'new:7\.3\.1 \(ABI 9\)'; do
    local refusal="rocshmem_init: PE 1 was built with anyshmem ${peer#*:}, $this_version"
    fails job 1 "$plain" exchange : -n 1 "other_peer_$MPI" "${peer%%:*}"
    expect_output "PE 0: $refusal"
    fails launched 3 sh -c \
      "[ \$ANYSHMEM_PE != 1 ] || exec other_peer_$MPI ${peer%%:*}; exec '$plain' exchange"
    expect_output "PE 0: $refusal"
    expect_output "PE 2: $refusal"
  done
}

test_a_plugin_of_another_version_is_refused() {
  mkdir lib
  cp "$(dirname "$PLUGIN")"/libanyshmem_cpu.so* lib
  local name=${PLUGIN##*/}
  export LD_LIBRARY_PATH=$PWD/lib PMI_RANK=0 PMI_SIZE=2 ANYSHMEM_MPI=$MPI
  cp "$NEWER_PLUGIN" "lib/$name"
  fails "$plain" exchange
  expect_output "the plug-in .*/$name was built with anyshmem 7\.3\.1 \(ABI 9\), $this_version"
  cp "$UNVERSIONED_PLUGIN" "lib/$name"
  fails "$plain" exchange
  expect_output "the plug-in .*/$name was built with anyshmem 0\.1, $this_version"
  # That of release 0.1, under its own name, is not even looked at.
  mv "lib/$name" "lib/libanyshmem_mpi_$MPI.so"
  fails "$plain" exchange
  expect_output "needs the plug-in for .*, but there is no .*/$name"
}

test_the_plugin_exports_only_its_entry_points() {
  succeeds nm -D --defined-only --format=just-symbols "$PLUGIN"
  expect_lines anyshmem_open_bootstrap anyshmem_open_network anyshmem_plugin_version
}

test_a_pe_that_leaves_early_never_gives_status_0() {
  for case in exit_0 exit_256 no_finalize; do
    fails job 2 "$plain" $case
    expect_output 'anyshmem: PE .: exit: status 0, without finalize'
  done
  for case in exit_0 vanish vanish vanish; do fails proxied launched 2 "$plain" $case; done
}

test_a_global_exit_runs_every_pes_exit_handlers() {
  for start in launched job; do
    succeeds $start 2 "$plain" exit_with_handlers
    has_lines 4 '^PE [01] has (written|run its handler)$' || fail "words were lost"
  done
}

test_a_missing_process_ends_init() {
  export ANYSHMEM_STALL_REPORT=0.2
  ANYSHMEM_INIT_TIMEOUT=0.5 fails job 2 "$beside" absent
  expect_output 'anyshmem: PE 0: .*not every process .* came to init within 0.5 s'
  expect_output 'PE 0: rocshmem_init.*: still waiting after 0.2 s for every .* to come to init'
  ANYSHMEM_INIT_TIMEOUT=0.5 fails proxied job 1 "$plain" exchange : -n 1 sleep 60
  expect_output 'anyshmem: PE 0: .*not every process came to MPI_Init within 0.5 s'
  expect_output 'PE 0: rocshmem_init: still waiting after 0.2 s for every .* to come to MPI_Init'
}

test_the_programs_own_mpi_calls_work() {
  succeeds proxied job 2 "$beside" own_calls
}

test_cycles_of_init_leak_no_mpi_object() {
  succeeds proxied job 2 "$beside" many_cycles
  succeeds windows proxied job 2 "$beside" few_cycles
}

test_an_idle_proxy_rests() {
  succeeds proxied job 2 "$plain" idle
}

test_a_failure_on_another_node_ends_the_job() {
  # The launcher reports the PE's own status, unless its peer has noticed first and ended too.
  local status=0
  proxied job 2 "$plain" fail >output 2>&1 || status=$?
  ((status != 0)) || fail "the job has succeeded"
  ((status == 9)) || expect_output 'anyshmem: PE 0: PE 1 has died'
  expect_status 9 proxied job 2 "$plain" global_exit
}

test_device_atomics_of_all_paths_add_up() {
  succeeds mixed job 4 "$plain" atomics
  expect_paths 1 ddpp ddpp ppdd ppdd
  [[ $DEVICE != cpu ]] || succeeds windows mixed job 4 "$plain" atomics
}

test_device_windows_serve_only_host_memory() {
  if [[ $DEVICE == cpu ]]; then
    succeeds windows proxied job 2 "$plain" large
  else
    fails windows proxied job 2 "$plain" exchange
    expect_output "mpi-rma does not reach a GPU's memory; use ANYSHMEM_TRANSPORT=mpi,"
  fi
}

test_device_target_makes_progress_while_blocked() {
  succeeds proxied job 2 "$plain" blocked_target
}

test_openmpi_device_put_passes_2_gib() {
  succeeds proxied job 2 "$plain" huge
}

test_openmpi_without_usable_windows_says_so() {
  OMPI_MCA_osc=sm fails windows proxied job 2 "$plain" exchange
  expect_output 'anyshmem: PE .*mpi-rma needs dynamic windows'
}

test_openmpi_with_a_full_window_says_what_to_do() {
  succeeds windows proxied job 2 "$plain" grow
  export OMPI_MCA_osc_rdma_max_attach=8
  fails windows proxied job 2 "$plain" grow
  expect_output 'rocshmem_malloc: .*cannot add to the 8 pieces .*grow the heap in one step'
  succeeds windows proxied job 2 "$plain" grow_in_one_step
}

test_openmpi_window_holds_many_teams_and_a_full_one_fails_the_job() {
  succeeds windows proxied job 2 "$plain" many_teams
  export OMPI_MCA_osc_rdma_max_attach=6
  fails windows proxied job 2 "$plain" many_teams
  expect_output 'rocshmem_team_split_strided: .*cannot add to the 6 pieces'
}

test_openmpi_a_long_wait_at_exit_reports_itself() {
  ANYSHMEM_STALL_REPORT=0.2 succeeds proxied job 2 "$plain" linger
  expect_output 'anyshmem: PE 0: exit: still waiting after 0.2 s in MPI_Finalize'
}

test_openmpi_scales_to_64_pes() {
  ANYSHMEM_PES_PER_NODE=4 succeeds job 64 mpi_scale-cpu
  expect_output '^\| 64 \| 16 \| 4 \|'
  cat output
}

# without <prefix> <program>...: as a task, hides the launcher's variables that start so.
# shellcheck disable=SC2016
without=(bash -c 'unset $(compgen -e "$0"); exec "$@"')

# Like prterun, it tells a process its rank but not the job's size.
test_openmpi_under_a_launcher_that_speaks_only_pmix() {
  succeeds job 2 "${without[@]}" OMPI_COMM_WORLD_ "$plain" exchange
  expect_paths 2 dd dd
  succeeds job 1 "${without[@]}" OMPI_COMM_WORLD_ "$plain" exchange
  expect_paths 2 d
}

test_mpich_under_a_launcher_that_speaks_only_pmi() {
  succeeds proxied job 2 "${without[@]}" MPI_LOCAL "$plain" exchange
  expect_paths 2 dp pd
}

test_mpich_that_cannot_reach_the_launcher_says_so() {
  export ANYSHMEM_MPI=mpich
  PMIX_RANK=1 fails "$plain" exchange
  expect_output 'anyshmem: PE 1: .*started at least 2 processes, but MPI sees only this one'
  SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 fails "$plain" exchange
  expect_output 'anyshmem: PE 0: .*started 2 processes, but MPI sees only this one.*--mpi='
}

test_mpich_is_not_forced_on_a_pmi_launcher() {
  mkdir lib
  cp "$(dirname "$plain")"/../lib/libanyshmem_cpu.so* lib
  LD_LIBRARY_PATH=lib PMI_RANK=0 PMI_SIZE=2 fails "$plain" exchange
  expect_output 'needs the plug-in for MPICH'
  LD_LIBRARY_PATH=lib PMI_RANK=0 PMI_SIZE=2 ANYSHMEM_MPI=openmpi fails "$plain" exchange
  expect_output 'needs the plug-in for Open MPI'
}

test_mpich_of_cray_starts_with_and_without_its_gpu_library() {
  export MPICH_GPU_SUPPORT_ENABLED=1
  succeeds job 2 env LD_PRELOAD="$CRAY_CHECK" "$plain" exchange
  expect_output '^GPU support: 0$'
  cp "$CRAY_CHECK" libmpi_gtl_hsa.so
  succeeds job 2 env LD_LIBRARY_PATH="$PWD" LD_PRELOAD=libmpi_gtl_hsa.so "$plain" exchange
  expect_output '^GPU support: 1$'
}

run_case "$@"
