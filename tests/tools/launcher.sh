#!/bin/bash
# anyshmem-run and anyshmem-info, with shell commands as PEs and stand-ins for NVIDIA's parts.
# shellcheck disable=SC2016  # The PEs expand their own variables.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/cases.sh
source "$here/cases.sh"
export PATH=$here/fake_mps:$PATH LD_LIBRARY_PATH=$FAKE_DRIVER

pes() { anyshmem-run -n "$1" bash -c "$2"; }
linger='echo $$ >pid.$$; touch up.${ANYSHMEM_PE:-$$}; exec sleep 100'
all_up() { (($(find . -name 'up.*' | wc -l) == $1)); }
all_gone() {
  local file
  for file in pid.*; do
    [[ -s $file ]] || fail "no process noted its id"
    ! grep -qsE '^State:\s+[^Z[:space:]]' "/proc/$(<"$file")/status" || return 1
  done
}
nothing_left() { all_gone && [[ -z $(ls -A "$TMPDIR") ]]; }

# start_job <PEs> <script>: runs it in the background as $job, and waits until the PEs are up.
start_job() {
  anyshmem-run -n "$1" bash -c "$2" >output 2>&1 &
  job=$!
  eventually all_up "$1"
}
expect_job_status() {
  local status=0
  wait "$job" || status=$?
  ((status == $1)) || fail "status $status, not $1"
}

test_numbers_the_pes_of_one_job() {
  succeeds pes 3 'echo $ANYSHMEM_PE of $ANYSHMEM_N_PES ${ANYSHMEM_GPU:-none}; echo $ANYSHMEM_JOB >>ids'
  expect_lines "0 of 3 none" "1 of 3 none" "2 of 3 none"
  succeeds pes 2 'echo $ANYSHMEM_JOB >>ids'
  (($(sort -u ids | wc -l) == 2)) || fail "two jobs should have two ids"
}

test_sets_the_local_rank_that_rocshmem_programs_read() {
  OMPI_COMM_WORLD_LOCAL_RANK=7 succeeds pes 2 'echo $OMPI_COMM_WORLD_LOCAL_RANK'
  expect_lines 0 1
  FAKE_GPUS=2 succeeds anyshmem-run --no-mps -n 3 sh -c 'echo $ANYSHMEM_PE $OMPI_COMM_WORLD_LOCAL_RANK'
  expect_lines "0 0" "1 1" "2 0"
}

test_reads_options_as_people_type_them() {
  for count in "-np 2" "--np 2" -n2 -n=2 "--no-mps -n 2 --"; do
    # shellcheck disable=SC2086
    succeeds anyshmem-run $count printf '%s|%s\n' -n "a b"
    expect_lines "-n|a b" "-n|a b"
  done
  for command in run info c++ cc; do
    succeeds "anyshmem-$command" --help
    expect_output "^Usage: anyshmem-"
  done
}

test_refuses_bad_input_in_one_line() {
  touch plain
  for count in 0 -1 two 2x 1.5 "" 99999999999; do refuses "not '$count'" anyshmem-run -n "$count" true; done
  refuses "needs a number" anyshmem-run -n
  refuses "number of PEs" anyshmem-run true
  refuses "no program" anyshmem-run -n 2
  refuses "unknown option '--mps'" anyshmem-run --mps -n 2 true
  refuses "'./absent': no such program" anyshmem-run -n 2 ./absent
  refuses "not executable" anyshmem-run -n 2 ./plain
  refuses "folder" anyshmem-run -n 2 /
  refuses ROCSHMEM_HEAP_SIZE env ROCSHMEM_HEAP_SIZE=lots anyshmem-run -n 2 true
  refuses "no 'absent'" env ROCSHMEM_BACKEND=ro ANYSHMEM_MPIRUN=absent anyshmem-run -n 2 true
  refuses "unknown option" anyshmem-info --all
}

test_waits_for_children_though_its_caller_does_not() {
  local ignoring=(bash -c 'trap "" CHLD; exec "$@"' -)
  FAKE_GPUS=1 expect_status 5 "${ignoring[@]}" anyshmem-run -n 1 sh -c 'exit 5'
  FAKE_GPUS=1 succeeds "${ignoring[@]}" anyshmem-info
  expect_output "GPU 0: Fake 0"
  expect_status 1 "${ignoring[@]}" anyshmem-c++ --device=cpu --compiler=false -c "$here/hip_names.hip"
}

test_gives_stdin_to_pe_0() {
  succeeds pes 2 'echo "$ANYSHMEM_PE:$(cat)"' <<<hello
  expect_lines 0:hello 1:
}

test_names_a_failed_pe_and_stops_the_others() {
  expect_status 5 pes 3 "[[ \$ANYSHMEM_PE != 1 ]] || exit 5; $linger"
  expect_lines "anyshmem-run: PE 1 exited with status 5"
  all_gone || fail "a PE is left"
}

test_blames_the_cause_not_the_pe_that_noticed() {
  expect_status 137 pes 2 '[[ $ANYSHMEM_PE == 1 ]] || exit 70; sleep 0.1; kill -KILL $$'
  expect_lines "anyshmem-run: PE 1 was killed by signal 9 (Killed)"
  expect_status 70 pes 2 'exit $((ANYSHMEM_PE * 70))'
  expect_output "PE 1 exited with status 70, after another PE left"
}

test_leaves_survivors_running_if_asked() {
  ANYSHMEM_ON_ERROR="return" expect_status 3 pes 2 '[[ $ANYSHMEM_PE == 0 ]] || exit 3; sleep 2; echo alive'
  expect_lines "anyshmem-run: PE 1 exited with status 3" alive
}

test_gives_up_a_stopped_pe_once_the_survivors_have_ended() {
  ANYSHMEM_ON_ERROR="return" expect_status 147 pes 2 '[[ $ANYSHMEM_PE == 0 ]] ||
    { bash -c "echo \$\$ >pid.1; kill -STOP \$\$; sleep 100"; true; }'
  expect_lines "anyshmem-run: PE 1 is stopped, and no PE runs any more; ending it"
  all_gone || fail "the PE is left"
}

test_passes_signals_on() {
  start_job 2 'trap "touch usr1.\$ANYSHMEM_PE" USR1; trap "touch term.\$ANYSHMEM_PE; exit" TERM
               touch up.$ANYSHMEM_PE; while :; do sleep 0.05; done'
  kill -USR1 "$job"
  eventually test -e usr1.0 -a -e usr1.1
  kill -INT "$job"
  expect_job_status 130
  [[ -e term.0 && -e term.1 ]] || fail "Ctrl-C should reach the PEs as SIGTERM"
}

test_kills_a_pe_that_ignores_sigterm() {
  start_job 1 "trap '' TERM; $linger"
  kill -TERM "$job"
  expect_job_status 143
  expect_output "PE 0 ignored SIGTERM"
  all_gone || fail "the PE is left"
}

test_ends_what_pes_leave_behind() {
  succeeds pes 2 'setsid sleep 100 & echo $! >pid.$ANYSHMEM_PE'
  all_gone || fail "a daemon is left"
}

test_cleans_up_when_it_is_killed_itself() {
  FAKE_GPUS=1 start_job 2 "$linger"
  kill -KILL "$job"
  eventually nothing_left
  grep -qx quit mps.log || fail "MPS was not told to quit"

  rm up.* pid.*
  FAKE_GPUS=1 start_job 2 "echo \$PPID >supervisor; $linger"
  kill -KILL "$(<supervisor)"
  expect_job_status 137
  nothing_left || fail "something is left"
}

test_deals_out_gpus_and_shares_them_by_mps() {
  local show='echo $ANYSHMEM_GPU ${CUDA_MPS_ACTIVE_THREAD_PERCENTAGE:-all} ${CUDA_VISIBLE_DEVICES:-}'
  FAKE_GPUS=2 succeeds pes 2 "$show"
  expect_lines "0 all" "1 all"
  FAKE_GPUS=1 succeeds anyshmem-run -n 2 --no-mps bash -c "$show"
  expect_lines "0 all" "0 all"
  FAKE_GPUS=1 CUDA_MPS_PIPE_DIRECTORY=$PWD succeeds pes 2 "$show"
  expect_lines "0 50" "0 50"
  # Programs may widen a share that the launcher has set, but not one of the user's.
  local whose='echo $CUDA_MPS_ACTIVE_THREAD_PERCENTAGE ${ANYSHMEM_MPS_SHARE:-users}'
  FAKE_GPUS=1 CUDA_MPS_PIPE_DIRECTORY=$PWD succeeds pes 2 "$whose"
  expect_lines "50 50" "50 50"
  FAKE_GPUS=1 CUDA_MPS_PIPE_DIRECTORY=$PWD CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=30 succeeds pes 2 "$whose"
  expect_lines "30 users" "30 users"
  [[ ! -e mps.log ]] || fail "MPS was started with no need"

  FAKE_GPUS=2 CUDA_VISIBLE_DEVICES=2,3 succeeds pes 5 "$show"
  expect_lines "0 33" "1 33" "0 33" "1 33" "0 33"
  [[ $(<mps.log) == $'start 2,3 700\nquit' ]] || fail "MPS saw: $(<mps.log)"
  nothing_left || fail "MPS is left"

  touch mps.broken
  FAKE_GPUS=1 expect_status 127 pes 2 "$show"
  expect_output "cannot start MPS.*--no-mps"
}

test_goes_through_mpirun_for_the_proxy() {
  export ANYSHMEM_MPIRUN=$MPIRUN ROCSHMEM_BACKEND=ro OMPI_MCA_oob_tcp_if_include=lo
  local rank='${OMPI_COMM_WORLD_RANK:-$PMI_RANK}'
  FAKE_GPUS=2 succeeds pes 3 "echo $rank \$ANYSHMEM_GPU \${ANYSHMEM_PE:-none} \$(nproc)"
  expect_lines "0 0 none $(nproc)" "1 1 none $(nproc)" "2 0 none $(nproc)"
  succeeds pes 2 'echo $OMPI_COMM_WORLD_LOCAL_RANK'
  expect_lines 0 1
  expect_status 5 pes 2 "[[ $rank == 0 ]] || exit 5"
  expect_output "anyshmem-run: PE 1 exited with status 5"

  start_job 2 "$linger"
  kill -INT "$job"
  expect_job_status 130
  nothing_left || fail "something is left"
}

test_info_shows_devices_settings_and_problems() {
  FAKE_GPUS=2 ANYSHMEM_TIMEOUTT=1 succeeds anyshmem-info
  expect_output "GPU 1: Fake 1"
  expect_output ROCSHMEM_HEAP_SIZE
  expect_output "^Paths on the [a-z]+ device"
  expect_output "ANYSHMEM_TIMEOUTT.*ANYSHMEM_TIMEOUT"
  ANYSHMEM_WAVE_SIZE=48 expect_status 1 anyshmem-info
  sed -i '1,/^Problems/d' output
  expect_output "ANYSHMEM_WAVE_SIZE.*48"
}

run_case "$@"
