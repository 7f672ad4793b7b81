#!/usr/bin/env bash
# Runs the core of the interface's suite over real verbs: Soft-RoCE, in a QEMU guest with Debian's
# kernel and no network. The guest reads this machine's files, and can change none.
#
# usage: soft_roce.sh [build folder with api-tests-cpu and ucx_cases-cpu] [GoogleTest filter]
build=$(realpath "${1:-build}")
filter=${2:-'Ordering.*:Atomics.*:Copy.Any*:Collectives.AnyMix*:LifeCycle.Init*'}
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../scripts/common.sh"
work=$build/soft-roce
modules=(virtio_pci 9pnet_virtio 9p dummy crc32_generic ib_uverbs rdma_rxe)

fetch_kernel() {
  local package
  package=$(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2; exit }')
  (cd "$work" && apt-get download "$package")
  dpkg-deb --extract "$work/$package"_*.deb "$work/unpacked"
  rm "$work/$package"_*.deb
  mv "$work/unpacked" "$work/kernel"
}

# The guest's first process. It mounts the host's root, and runs the jobs in that.
write_init() {
  cat <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t proc none /host/proc
mount -t sysfs none /host/sys
mount -t devtmpfs none /host/dev
mkdir /host/dev/shm
mount -t tmpfs none /host/dev/shm
mount -t tmpfs none /host/run
cp /jobs /host/run
chroot /host /bin/bash /run/jobs
poweroff -f
END
}

write_jobs() {
  declare -p build filter
  cat <<'END'
set -exo pipefail
export PATH=$build/bin:/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run
ulimit -l unlimited
ip link set lo up
# It gets only its link-local IPv6 address: with one of IPv4, UCX 1.13 does not connect over rxe.
ip link set dummy0 up
rdma link add rxe0 type rxe netdev dummy0
cd /run
# The transport is left to the library, which has no mpirun on its PATH and must find the card.
launcher=(env PATH=$build/bin anyshmem-run)
export ANYSHMEM_TIMEOUT=600 ANYSHMEM_INIT_TIMEOUT=600 ANYSHMEM_STALL_REPORT=300
ROCSHMEM_BACKEND=ro "${launcher[@]}" -n 2 anyshmem-info --paths --device=cpu | tee paths
grep -q 'every PE has an RDMA card' paths
grep -q 'go by RMA' paths
ROCSHMEM_BACKEND=ro "${launcher[@]}" -n 2 ucx_cases-cpu reuse_the_heap
ROCSHMEM_BACKEND=ro "${launcher[@]}" -n 2 api-tests-cpu --gtest_filter="$filter"
ANYSHMEM_PES_PER_NODE=2 "${launcher[@]}" -n 3 api-tests-cpu --gtest_filter="$filter"
echo "all jobs have passed"
END
}

make_initramfs() {
  local root=$work/root version count=10 file
  version=$(ls "$work/kernel/lib/modules")
  rm -rf "$root"
  mkdir -p "$root"/{bin,host,modules}
  cp "$(command -v busybox)" "$root/bin"
  depmod --basedir "$work/kernel" "$version"
  # They are numbered in the order in which they must be loaded.
  for file in $(modprobe --dirname "$work/kernel" --set-version "$version" --show-depends --all \
    "${modules[@]}" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
    cp "$file" "$root/modules/$((count++))-${file##*/}"
  done
  write_init >"$root/init"
  write_jobs >"$root/jobs"
  chmod +x "$root/init"
  (cd "$root" && find . | busybox cpio -o -H newc) >"$work/initramfs"
}

PATH=$PATH:/usr/sbin:/sbin
install_packages qemu-system-x86 busybox-static kmod iproute2 ibverbs-providers
mkdir -p "$work"
[[ -d $work/kernel ]] || fetch_kernel
make_initramfs
timeout 3600 qemu-system-x86_64 -accel tcg -cpu max -smp "${GUEST_CORES:-2}" -m 3G \
  -nographic -no-reboot -nic none -kernel "$work"/kernel/boot/vmlinuz-* -initrd "$work/initramfs" \
  -append 'console=ttyS0 quiet panic=-1' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null |
  tee "$work/log"
grep -q '^all jobs have passed' "$work/log"
