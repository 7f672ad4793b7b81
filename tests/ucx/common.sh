# What the tests over UCX share. Source it after cases.sh.
# shellcheck shell=bash
# shellcheck source=tests/mpi/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../mpi/common.sh"

# These tests are about TCP, also on a machine with RDMA cards.
export UCX_TLS=tcp
unset UCX_NET_DEVICES

# with_plugins <name>...: programs now load a copy of the library that has only these plug-ins.
with_plugins() {
  local name
  rm -rf lib
  mkdir lib
  cp -P "${PLUGIN%/*}"/libanyshmem_cpu.so* lib
  for name; do cp "${PLUGIN/_ucx./_$name.}" lib; done
  export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# UCX prints its own warnings to the standard output.
expect_ucx_silent() { expect_no_output 'UCX +(WARN|ERROR)'; }
