# Sourced by the scripts beside it. Moves to the root of the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages <Debian package>...: installs those that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not a Debian system; assuming that it has the equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120) log
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  if ! log=$({ "${apt[@]}" update || true; } 2>&1 &&
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" 2>&1); then
    tail -n 5 <<<"$log" >&2
    echo "Could not install: ${missing[*]}" >&2
    return 1
  fi
}

# The packages of the basic build tools that are not on PATH.
missing_build_tools() {
  command -v g++ >/dev/null || echo g++
  command -v cmake >/dev/null || echo cmake
  command -v ninja >/dev/null || echo ninja-build
}

# What the tests need besides the build tools.
# shellcheck disable=SC2034
test_packages=(libboost-context-dev libgtest-dev libgmock-dev pkgconf git gdb iproute2 autoconf
  libopenmpi-dev openmpi-bin libmpich-dev mpich libucx-dev python3-dev python3-venv)

# The packages for the tests under Slurm, which only root can run. A Slurm that is here is left alone.
missing_slurm() {
  ((EUID != 0)) || PATH=$PATH:/usr/sbin command -v slurmd >/dev/null ||
    printf '%s\n' munge slurmctld slurmd slurm-client
}

# Prints the device to run on: that of a GPU whose compiler is here, else cpu.
present_device() {
  if [[ -e /dev/nvidiactl ]] && PATH=$PATH:/usr/local/cuda/bin command -v nvcc >/dev/null; then
    echo cuda
  elif [[ -e /dev/kfd ]] && PATH=$PATH:/opt/rocm/bin command -v hipcc >/dev/null; then
    echo hip
  else
    echo cpu
  fi
}

# files_matching <git pathspec>...: the project's files, committed or not, one to a line. Copies
# that are never edited are not among them.
files_matching() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -e $file || $file == third_party/* || $file == tests/release-0.1/stored/* ]] || echo "$file"
  done
}

# Puts the pinned Python tools on PATH, from an environment of their own.
use_python_tools() {
  local tools=$PWD/.cache/python-tools
  if ! cmp -s scripts/requirements.txt "$tools/requirements.txt"; then
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
    cp scripts/requirements.txt "$tools"
  fi
  PATH=$tools/bin:$PATH
}
