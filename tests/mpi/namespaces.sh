#!/usr/bin/env bash
# Runs the Jacobi example on two nodes that share only a virtual cable: each has its own network,
# host name, IPC and /dev/shm. All of it lives in namespaces that end with this script.
#
# usage: namespaces.sh <Open MPI's mpirun> <jacobi program>
set -euo pipefail

skip() {
  echo "skipped: $*"
  exit 77
}

# become_node <name> <command>...
become_node() {
  hostname "$1"
  mount -t tmpfs none /dev/shm
  export TMPDIR=/dev/shm
  shift
  exec "$@"
}

received_bytes() { awk -F'[: ]+' '/cable:/ { sub(/^ +/, ""); print $2 }' /proc/net/dev; }

case $1 in
  10.0.0.2) # In place of ssh.
    shift
    exec nsenter --net="/proc/$FAR_NODE/ns/net" unshare --uts --ipc --mount \
      bash "$0" --node far sh -c "$*"
    ;;
  --node)
    shift
    become_node "$@"
    ;;
  --near)
    unshare --net sleep infinity &
    export FAR_NODE=$!
    far() { nsenter --net="/proc/$FAR_NODE/ns/net" "$@"; }
    while [[ /proc/$FAR_NODE/ns/net -ef /proc/self/ns/net ]]; do sleep 0.01; done
    ip link add cable type veth peer name cable netns "$FAR_NODE" || skip "there is no veth"
    ip address add 10.0.0.1/24 dev cable
    far ip address add 10.0.0.2/24 dev cable
    for device in lo cable; do
      ip link set $device up
      far ip link set $device up
    done

    size=1024 iterations=50
    "$2" --allow-run-as-root --bind-to none --host 10.0.0.1:2,10.0.0.2:2 -n 4 \
      --mca plm_rsh_agent "$0" --mca mpi_yield_when_idle 1 \
      "$3" --size $size --iterations $iterations
    echo "$(received_bytes) bytes crossed the cable"
    (($(received_bytes) > size * iterations * 4))
    ;;
  *)
    PATH=$PATH:/usr/sbin:/sbin
    command -v ip >/dev/null || skip "there is no ip command"
    isolate=(unshare --user --map-root-user --net --uts --ipc --pid --kill-child --mount-proc)
    "${isolate[@]}" mount -t tmpfs none /dev/shm || skip "namespaces cannot be made here"
    exec "${isolate[@]}" bash "$0" --node near bash "$0" --near "$@"
    ;;
esac
