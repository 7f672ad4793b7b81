#!/usr/bin/env bash
# Runs a command on the first node of a Slurm cluster of two, "near" and "far", which share a
# virtual cable, System V IPC and the files. Each claims 16 cores and 4 GPUs. All of it lives in
# namespaces that end with the command, and writes only to a /run of its own.
#
# usage: cluster.sh <command>...
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
state=/run/cluster

skip() {
  echo "skipped: $*"
  exit 77
}

# A new /sys shows the node's own network, and hides the machine's control groups from Slurm.
become_node() {
  hostname "$1"
  mount -t sysfs -o ro none /sys
  mount -t tmpfs none /dev/shm
  mount -t tmpfs none $state/local
  ip address add "$2/24" dev cable
  ip link set lo up
  ip link set cable up
}

configure() {
  mount -t tmpfs -o mode=755 none /run
  mkdir -p $state/{controller,near,far,local,shared} /run/munge
  printf '%s\n' "127.0.0.1 localhost" "10.0.0.1 near" "10.0.0.2 far" >$state/hosts
  mount --bind $state/hosts /etc/hosts
  # Slurm wants device files, and only looks at them. These are copies of /dev/null.
  for gpu in 0 1 2 3; do mknod $state/gpu$gpu c 1 3 || skip "device files cannot be made here"; done
  echo "Name=gpu File=$state/gpu[0-3]" >$state/gres.conf
  echo "CgroupPlugin=cgroup/v1" >$state/cgroup.conf

  # It shows the cpu device the GPUs that Slurm has given to the task.
  cat >$state/prolog <<'END'
#!/bin/sh
[ -z "$CUDA_VISIBLE_DEVICES" ] || echo "export ANYSHMEM_CPU_VISIBLE_GPUS=$CUDA_VISIBLE_DEVICES"
END
  chmod +x $state/prolog

  cat >$state/slurm.conf <<END
ClusterName=test
SlurmctldHost=near
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/%n.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/%n.log
TmpFS=$state/local
MailProg=/bin/true
MessageTimeout=60
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskProlog=$state/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=near,far CPUs=16 Sockets=1 CoresPerSocket=16 ThreadsPerCore=1 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
END
}

give_up() {
  echo "FAILED: $*"
  grep -i -E 'error|fatal' $state/*.log | grep -v -E 'state (save )?file' | tail -n 20
  exit 1
}

start() {
  unshare --net --uts --mount sleep infinity &
  local far=$!
  until [[ $(<"/proc/$far/comm") == sleep ]]; do sleep 0.01; done
  ip link add cable type veth peer name cable netns $far || skip "there is no veth"
  become_node near 10.0.0.1
  nsenter --target $far --net --uts --mount bash "$0" --far

  mungekey --create --keyfile $state/munge.key
  munged --force --key-file $state/munge.key --log-file $state/munge.log \
    --pid-file $state/munge.pid --seed-file $state/munge.seed
  slurmctld || give_up "slurmctld did not start"
  until (: </dev/tcp/near/6817) 2>/dev/null; do
    ((SECONDS < 60)) || give_up "slurmctld does not listen"
    sleep 0.05
  done
  slurmd -N near || give_up "slurmd did not start"
  nsenter --target $far --net --uts --mount slurmd -N far || give_up "slurmd did not start"
  until [[ $(sinfo --noheader --format="%D %t") == "2 idle" ]]; do
    ((SECONDS < 60)) || give_up "the nodes did not come up"
    sleep 0.1
  done
}

case $1 in
  --far) become_node far 10.0.0.2 ;;
  --near)
    shift
    # The caller may itself be in a job of another Slurm.
    mapfile -t inherited < <(compgen -e | grep -E '^(SLURM|SRUN|SBATCH|PMIX?)_|_VISIBLE_DEVICES$')
    unset "${inherited[@]}"
    export SLURM_CONF=$state/slurm.conf TMPDIR=$state/shared SLURM_CPU_BIND=none
    configure
    start
    "$@" || give_up "status $?"
    ;;
  *)
    ((EUID == 0)) || skip "only root can give Slurm's daemons namespaces of their own"
    isolate=(unshare --net --uts --ipc --pid --kill-child --mount-proc)
    "${isolate[@]}" mount -t sysfs -o ro none /sys || skip "namespaces cannot be made here"
    for program in ip munged slurmctld slurmd srun; do
      command -v $program >/dev/null || skip "there is no $program; scripts/test installs it"
    done
    exec "${isolate[@]}" bash "$(realpath "$0")" --near "$@"
    ;;
esac
