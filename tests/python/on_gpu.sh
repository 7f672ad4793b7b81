#!/bin/bash
# Builds the Python package and tests it on a GPU machine with no network, in little time: a few
# steps run side by side, and each goes on whatever happens to the others.
#
# Usage: on_gpu.sh [build folder] [a pattern for the names of the steps]
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
build=$(realpath -m "${1:-build}")
wanted="^(configure|build|${2:-.*})$"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH}
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ANYSHMEM_TIMEOUT=25

# step <name> <seconds> <command>...
step() {
  local name=$1 limit=$2 started=$SECONDS status=0
  shift 2
  [[ $name =~ $wanted ]] || return 0
  timeout -k 25 "$limit" "$@" >"$scratch/$name.log" 2>&1 || status=$?
  ((status == 0)) || touch "$scratch/failed"
  echo "=== $name: status $status after $((SECONDS - started)) s"$'\n'"$(tail -n 60 "$scratch/$name.log")"
  return $status
}

# tests <name> <seconds> <pytest's -k>
tests() { step "$1" "$2" python3 -m pytest -xq -rs --tb=short tests/python/test_jobs.py -k "$3"; }

# torch_tests <name> <seconds> <pytest's -k>
torch_tests() { step "$1" "$2" python3 -m pytest -xq -rs --tb=short tests/python/test_torch.py -k "$3"; }

# expert_tests <name> <seconds> <pytest's -k>
expert_tests() { step "$1" "$2" python3 -m pytest -xq -rs --tb=short tests/python/test_experts.py -k "$3"; }

stop_mps() {
  [[ ${CUDA_MPS_PIPE_DIRECTORY:-} == "$scratch/mps" ]] || return 0
  timeout 20 nvidia-cuda-mps-control <<<quit
  unset CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY
}

step configure 60 cmake -B "$build" -DANYSHMEM_PYTHON=ON --log-level=WARNING \
  -DPython_EXECUTABLE="$(python3 -c 'import sys; print(sys.executable)')" || exit
step build 300 cmake --build "$build" -j "$(nproc)" --target python || exit

# One MPS server for all the jobs. Servers of their own would make them take turns.
if command -v nvidia-cuda-mps-control >/dev/null && [[ ! -v CUDA_MPS_PIPE_DIRECTORY ]]; then
  export CUDA_MPS_PIPE_DIRECTORY=$scratch/mps CUDA_MPS_LOG_DIRECTORY=$scratch/mps
  mkdir "$scratch/mps"
  nvidia-cuda-mps-control -d
  trap 'stop_mps; rm -rf "$scratch"' EXIT
fi

# Proxies and waiting PEs each keep a core busy, so 16 cores take no more jobs than these at a time.
tests extension 150 "example and ring" &
tests triton 150 "example and triton" &
tests frameworks 150 frameworks &
tests direct 150 "alone or direct" &
tests jobs 150 "not (example or from_triton or every_pe or mpi4py or torchrun or death or exception_on)" &
step tutorial 150 env PATH="$build/bin:$PATH" python3 tests/docs/run_page.py docs/tutorial.md &
wait
tests from_triton 150 from_triton &
tests mixed 150 "mixed or mpi4py" &
tests torchrun 150 torchrun &
TEST_COMPILER=inductor torch_tests backend 200 "not failure" &
wait
expert_tests experts 150 "not failure"
step wheel 150 tests/python/gpu_wheel.sh "$scratch/wheel"

step overhead 30 "$build/bin/anyshmem-run" -n 1 python3 bench/python/overhead.py
[[ ! -e $build/lib/libanyshmem_device_cuda.bc ]] ||
  step round_trip 60 "$build/bin/anyshmem-run" -n 2 python3 bench/python/round_trip.py
stop_mps
tests failures 30 "death or exception_on"
torch_tests backend_failures 60 failure
expert_tests expert_failures 60 failure
[[ ! -e $scratch/failed ]]
