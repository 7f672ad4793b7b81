#!/usr/bin/env bash
# Jobs under a real Slurm. Each case gets a cluster of its own, with the nodes near and far.
# shellcheck disable=SC2016  # Tasks and batch scripts expand their own variables.
here=$(dirname "$(realpath "$0")")
[[ ${SLURM_CONF:-} == /run/cluster/* ]] || exec "$here/cluster.sh" bash "$here/jobs.sh" "$@"
# shellcheck source=tests/tools/cases.sh
source "$here/../tools/cases.sh"
# shellcheck source=tests/mpi/common.sh
source "$here/../mpi/common.sh"

plain=$(command -v mpi_plain-cpu)
# Over UCX's TCP, MPICH 4.0 often hangs in MPI_Finalize, in any program. So only Open MPI uses the
# cable, and MPICH crosses between the nodes in shared memory.
export UCX_TLS=sysv,self OMPI_MCA_pml=ob1

# A task's /run/cluster/local is its node's own, and Slurm and MPI may leave files there.
step() { TMPDIR=/run/cluster/local timeout 100 srun --quiet "$@"; }
one_node() { step -N 1 "$@"; }
two_nodes() { step -N 2 "$@"; }

has_ended() { [[ -z $(squeue --noheader --jobs "$1") ]]; }

# batch <option or script>...: prints the job's output, and fails if the job does.
batch() {
  local job deadline=$((SECONDS + 100))
  job=$(TMPDIR=/run/cluster/local sbatch --parsable --output=batch.log "$@")
  until has_ended "$job" || ((SECONDS > deadline)); do sleep 0.2; done
  cat batch.log
  [[ $(scontrol show job "$job") == *JobState=COMPLETED* ]]
}

test_pmix_starts_openmpi() {
  succeeds one_node -n 2 --mpi=pmix "$plain" exchange
  expect_paths 2 dd dd
  succeeds two_nodes --ntasks-per-node=2 --distribution=cyclic --mpi=pmix "$plain" atomics
  expect_paths 1 dpdp pdpd dpdp pdpd
  expect_no_output warning
}

test_pmi2_starts_mpich() {
  succeeds one_node -n 2 --mpi=pmi2 "$plain" exchange
  expect_paths 2 dd dd
  succeeds two_nodes -n 3 --mpi=pmi2 "$plain" atomics
  expect_paths 1 ddp ddp ppd
  expect_no_output warning
}

test_one_node_needs_no_pmi() {
  succeeds one_node -n 3 --mpi=none "$plain" exchange
  expect_paths 2 ddd ddd ddd
  expect_no_output warning
  fails one_node -n 2 --mpi=none "$plain" fail
  expect_output "PE 1 has"

  # Two steps at once are two jobs.
  export plain
  succeeds batch -N 1 -n 5 --wrap 'srun --exact -n 2 $plain exchange >first &
    srun --exact -n 3 $plain exchange >second && wait $! && cat first second'
  expect_paths 2 dd dd
  expect_paths 2 ddd ddd ddd
}

test_a_pe_that_does_not_finalize_fails_the_step() {
  for case in exit_0 no_finalize; do
    fails one_node -n 2 --mpi=none "$plain" $case
    expect_output "exit: status 0, without finalize"
  done
}

test_one_node_needs_no_plug_in() {
  mkdir lib
  cp "$(dirname "$plain")"/../lib/libanyshmem_cpu.so* lib
  export LD_LIBRARY_PATH=$PWD/lib
  succeeds one_node -n 2 --mpi=pmix "$plain" exchange
  expect_paths 2 dd dd
  fails two_nodes --mpi=pmix "$plain" exchange
  expect_output "needs the plug-in for Open MPI"
}

test_two_nodes_without_pmi_get_a_hint_before_openmpi_aborts() {
  fails two_nodes --mpi=none "$plain" exchange
  [[ $(head -n 1 output) == "anyshmem: PE "*"no PMI server"*--mpi=pmix* ]] ||
    fail "the hint is not the first line"
  expect_no_output " of 1: "
}

test_a_batch_script_is_no_step() {
  succeeds batch -N 1 -n 4 --wrap "$plain exchange && anyshmem-run -n 3 $plain exchange"
  expect_paths 2 d
  expect_paths 2 ddd ddd ddd
}

# Each mpirun starts its daemons as a step, whose variables the PEs inherit.
run_mpirun_in_a_batch() {
  succeeds batch -N 2 --ntasks-per-node=2 --wrap "$* -n 4 $plain exchange"
  expect_paths 2 ddpp ddpp ppdd ppdd
}
# shellcheck disable=SC2154
test_a_batch_script_calls_the_mpirun_of_openmpi() {
  run_mpirun_in_a_batch "$MPIRUN_openmpi"
}
# shellcheck disable=SC2154
test_a_batch_script_calls_the_mpirun_of_mpich() {
  run_mpirun_in_a_batch "$MPIRUN_mpich"
}

test_tasks_bound_to_their_own_cores() {
  ANYSHMEM_P2P=off succeeds one_node -n 2 --cpu-bind=cores \
    sh -c 'grep Cpus_allowed_list /proc/self/status; exec "$0" atomics' "$plain"
  expect_paths 1 dp pd
  has_lines 2 '^Cpus_allowed_list:\s*[0-9]+$' || fail "the tasks are not bound"
}

# expect_cells <count> <path>: in the matrix that anyshmem-info prints.
expect_cells() {
  (($(grep -E '^ +PE [0-9]+ ' output | grep -oE "$2 [a-z]" | wc -l) == $1)) || fail "not $1 of $2"
}

test_gpus_hidden_from_each_other_lose_no_atomic() {
  succeeds one_node -n 3 --gpus-per-node=3 anyshmem-info --paths --device=cpu
  expect_cells 6 direct
  succeeds one_node -n 3 --gpus-per-task=1 anyshmem-info --paths --device=cpu
  expect_cells 6 stores
  expect_output "the other GPU is hidden from this PE"
  succeeds one_node -n 3 --gpus-per-task=1 "$plain" atomics
  expect_paths 1 ddd ddd ddd
  expect_no_output anyshmem:
}

test_hidden_gpus_on_two_nodes_lose_no_atomic_with_openmpi() {
  SHMEM_DEBUG=1 succeeds two_nodes --ntasks-per-node=2 --gpus-per-task=1 --mpi=pmix "$plain" atomics
  expect_paths 1 ddpp ddpp ppdd ppdd
  expect_cells 4 stores
}

test_the_job_scripts_of_the_docs_run_with_openmpi_and_mpich() {
  printf '%s\n' '#!/bin/sh' 'echo "task $SLURM_PROCID is given GPU ${ANYSHMEM_GPU:-none}"' \
    "exec $plain exchange" >app
  chmod +x app
  awk '/^#!\/bin\/bash/ { file = "job" ++n } /^```/ { file = "" } file { print >file }' \
    "$SOURCE/docs/cluster.md"
  local near=ddddpppp far=ppppdddd script
  for script in job1 job2; do
    succeeds batch $script
    expect_paths 2 $near $near $near $near $far $far $far $far
  done
  expect_output "^task 6 is given GPU 2$"
}

run_case "$@"
