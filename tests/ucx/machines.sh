#!/usr/bin/env bash
# Jobs across three machines that share only a virtual switch, with MPI absent. Each machine is a
# network namespace, and all of it lives in namespaces that end with this script.
if [[ ! -v IS_ISOLATED ]]; then
  export IS_ISOLATED=1 PATH=$PATH:/usr/sbin:/sbin
  isolate=(unshare --user --map-root-user --net --pid --kill-child --mount-proc)
  # UCX looks for interfaces in sysfs, so each machine mounts its own.
  if ! "${isolate[@]}" sh -c 'ip link add type bridge && ip link add type veth && mount -t sysfs none /sys'; then
    echo "skipped: namespaces with a virtual switch cannot be made here"
    exit 77
  fi
  exec "${isolate[@]}" bash "$0" "$@"
fi
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"
# shellcheck source=tests/ucx/common.sh
source "$(dirname "$0")/common.sh"

machines=() # The process that holds each one's namespaces.
pes=()      # The process of each PE.
maker=      # That of the unique id.

# enter <machine> <command>...: becomes the command there.
enter() { exec nsenter --target="${machines[$1]}" --net --mount --wd="$PWD" "${@:2}"; }
on() { (enter "$@"); }

# Machine m has 10.0.0.<m+1> on "cable", and an interface that leads nowhere.
make_machines() {
  local machine
  with_plugins ucx
  ip link add switch up type bridge
  for machine in 0 1 2; do
    unshare --net --mount sh -c "mount -t sysfs none /sys && touch up$machine && exec sleep inf" &
    machines+=($!)
    eventually test -e "up$machine"
    ip link add "port$machine" up master switch type veth peer name cable netns $!
    on $machine ip -batch - <<END
address add 10.0.0.$((machine + 1))/24 dev cable
link add aside up type veth peer name beside
address add 10.9.9.9/24 dev aside
link set beside up
link set cable up
link set lo up
END
  done
}

# start <machine of PE 0>,<of PE 1>,... <program>...: only the maker of the id names an interface.
start() {
  local places machine id
  IFS=, read -ra places <<<"$1"
  rm -f id
  : >output
  ANYSHMEM_INTERFACE=cable enter 0 ucx_cases-cpu make_id >id &
  maker=$!
  eventually test -s id
  id=$(<id)
  pes=()
  for machine in "${places[@]}"; do
    ANYSHMEM_JOB=$id ANYSHMEM_PE=${#pes[@]} ANYSHMEM_N_PES=${#places[@]} \
      enter "$machine" "${@:2}" >>output 2>&1 &
    pes+=($!)
  done
}

# expect_statuses <status of PE 0> <of PE 1>...: each is a pattern.
expect_statuses() {
  local pe=0 wanted status
  for wanted; do
    status=0
    wait "${pes[pe]}" 2>/dev/null || status=$?
    [[ $status =~ ^($wanted)$ ]] || fail "PE $pe has status $status, not $wanted"
    pe=$((pe + 1))
  done
  expect_no_output FAILED
}

received_bytes() { on "$1" cat /sys/class/net/cable/statistics/rx_bytes; }

test_the_node_teams_follow_the_machines() {
  make_machines
  start 0,1,0,2,1 nvshmem-scenarios-cpu places
  expect_statuses 0 0 0 0 0
  expect_lines "PE "{0,1,3}" has local rank 0, as do 0xb" "PE "{2,4}" has local rank 1, as do 0x14"
}

test_jacobi_runs_by_unique_id() {
  make_machines
  local size=512 iterations=50
  SHMEM_DEBUG=1 start 0,0,1,1 jacobi-cpu --size $size --iterations $iterations
  expect_statuses 0 0 0 0
  expect_output 'the result equals the serial solve'
  expect_output 'The proxies use UCX, since no MPI launcher started the job'
  expect_output '^    cable: PE 0, PE 1, PE 2, PE 3$'
  expect_ucx_silent
  (($(received_bytes 1) > size * iterations * 4)) || fail "the rows did not cross the cable"
}

test_only_the_chosen_interface_is_listened_on() {
  make_machines
  unset UCX_TLS # There are no cards in these namespaces.
  start 0,1,1 ucx_cases-cpu stay
  eventually has_lines 3 '^PE . of 3'
  on 1 ss --listening --tcp --udp --numeric --no-header >listeners
  (($(grep -c ' 10\.0\.0\.2:' listeners) == 2 && $(wc -l <listeners) == 2)) ||
    fail "each of two PEs must listen once, on its cable: $(<listeners)"
  touch go
  expect_statuses 0 0 0
}

test_an_exit_or_a_failure_reaches_every_machine() {
  make_machines
  start 0,1,2,2 mpi_plain-cpu global_exit
  expect_statuses 9 9 9 9
  start 0,1,2,2 mpi_plain-cpu fail
  expect_statuses 70 9 70 70
  expect_output 'PE 3: .*PE 1 '
}

# start_waiting <places>: as start, and returns once every PE waits in a kernel.
start_waiting() {
  ANYSHMEM_INTERFACE=cable start "$1" ucx_cases-cpu outlive_a_failure
  eventually has_lines "${#pes[@]}" '^PE . waits$'
}

test_a_killed_pe_is_named_everywhere() {
  make_machines
  start_waiting 0,1,1,2
  kill -KILL "${pes[2]}"
  expect_statuses 70 70 137 70
  for pe in 0 1 3; do expect_output "^anyshmem: PE $pe: .*PE 2 (has died|is out of reach)"; done
}

test_the_survivors_of_a_kill_form_a_smaller_job() {
  make_machines
  ANYSHMEM_ON_ERROR=return SURVIVORS=3 start_waiting 0,1,1,2
  kill -KILL "${pes[3]}"
  expect_statuses 0 0 0 137
  has_lines 3 '^last error: .*PE 3 (has died|is out of reach)' || fail "not all have named PE 3"
  expect_paths 1 dpp pdd pdd
}

# The limit on a link's silence is ANYSHMEM_INIT_TIMEOUT here, so that no wait has one.
test_the_survivors_of_a_partition_form_a_smaller_job() {
  make_machines
  ANYSHMEM_INIT_TIMEOUT=20 ANYSHMEM_ON_ERROR=return SURVIVORS=3 start_waiting 0,1,1,2
  ip link set port2 nomaster
  expect_statuses 0 0 0 0
  has_lines 3 '^last error: .*PE 3 is out of reach' || fail "not all have named PE 3"
  expect_output '^last error: anyshmem: PE 3: .*PE . is out of reach'
  expect_paths 1 dpp pdd pdd
}

# expect_masks <masked ranks> <PE>...: and nobody has taken these PEs' ends for deaths.
expect_masks() {
  local pe
  for pe in "${@:2}"; do
    expect_output "^PE $pe masks $1$"
    expect_no_output "PE $pe has died"
  done
}

# The machine of PE 0 is the root of the tree, so no link is left to tell of the second loss.
test_dispatch_and_combine_outlive_the_first_machine_and_then_a_pe() {
  make_machines
  start 0,0,1,2,1 experts-test-cpu decode "100 finalize pause 2 kill 4 5"
  eventually has_lines 5 'waits for go2$'
  touch go2
  kill -KILL "${pes[0]}" "${pes[1]}"
  kill -KILL "$maker" 2>/dev/null || true # It may have ended with init.
  expect_statuses 137 137 0 0 137
  expect_masks "0 1 4" 2 3
}

test_an_exit_or_a_failure_reaches_the_machines_that_a_loss_has_cut_off() {
  make_machines
  start 0,0,1,2 experts-test-cpu decode "100 exit kill 0 1 kill 1 1"
  expect_statuses 137 137 9 9
  start 0,0,1,2 experts-test-cpu decode "100 fail kill 0 1 kill 1 1"
  expect_statuses 137 137 0 0
  has_lines 2 "^the job has failed" || fail "some PE has not noticed"
  expect_output '^anyshmem: PE 2: a get or a fetch of PE 3: waits for PE 1, which has died'
}

# cut_off <machine> <step> <PEs>: takes the machine off the switch, when so many PEs pause at the step.
cut_off() {
  eventually has_lines "$3" "waits for go$2$"
  ip link set "port$1" nomaster
  touch "go$2"
}

# The first link is given up as out of reach. The second is no link of the tree by then, so only
# silence tells of it. The PEs that are cut off go on by themselves.
test_dispatch_and_combine_outlive_two_partitions() {
  make_machines
  ANYSHMEM_TIMEOUT=4 start 0,1,1,2 experts-test-cpu decode "1.5 finalize pause 2 pause 4"
  cut_off 0 2 4
  eventually has_lines 1 '^anyshmem: PE 2: PE 0 is out of reach.*the job goes on'
  cut_off 2 4 4
  expect_statuses 0 0 0 0
  expect_output 'PE 2: rank 3 \(PE 3\) has been silent for 1.5 s'
  expect_masks "0 3" 1 2
  expect_masks "1 2 3" 0
  expect_masks "0 1 2" 3
}

# under_torchrun <program>...: with two ranks on one machine, and one on another.
under_torchrun() {
  local machine
  : >output
  pes=()
  for machine in 0 1; do
    TMPDIR=$PWD GLOO_SOCKET_IFNAME=cable enter $machine "$PYTHON" -m torch.distributed.run \
      --nnodes=2 --nproc-per-node=$((2 - machine)) --node-rank=$machine --master-addr=10.0.0.1 \
      "$@" >>output 2>&1 &
    pes+=($!)
  done
  expect_statuses 0 0
}

# tests/python/wheel.sh runs this one, with a PYTHON that has PyTorch, pytest and this package.
test_torchrun_spans_machines() {
  make_machines
  under_torchrun "$here/../python/programs/meet.py" launcher
  has_lines 6 '^PE [0-2] of 3$' || fail "the three PEs did not meet twice"
  under_torchrun "$here/../python/programs/meet.py" group
  has_lines 2 '^PE [01] of 2$' || fail "a group with a rank on each machine did not meet"
  under_torchrun -m pytest -xq -p no:cacheprovider "$here"/../python/in_torch/test_{collectives,groups,messages}.py
  has_lines 3 ' passed' || fail "the backend's tests did not pass on all three ranks"
  (($(received_bytes 1) > 1 << 20)) || fail "the tensors did not cross the cable"
}

here=$(realpath "$(dirname "$0")")
run_case "$@"
