#!/bin/bash
# Builds a cuda wheel with no network, installs it in a fresh environment, and uses it there.
# Needs nanobind and scikit-build-core.
#
# Usage: gpu_wheel.sh <new folder>
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
mkdir "$1"
cd "$1"
python3 -m pip wheel -q --no-index --no-build-isolation -C cmake.define.ANYSHMEM_DEVICES=cuda "$source"
unset PYTHONPATH
python3 -m venv --without-pip environment
python3 -m pip --python environment/bin/python install -q --no-index anyshmem-*.whl
PATH=$PWD/environment/bin:$PATH

prefix=$(python -c 'import anyshmem; assert anyshmem.DEVICE == "cuda"; print(anyshmem.prefix())')
[[ $prefix == "$PWD"/environment/* ]]
anyshmem-c++ -O2 "$prefix/examples/jacobi/jacobi.cpp" -o jacobi
readelf -d jacobi | grep -F libanyshmem_cuda
anyshmem-run -n 2 ./jacobi --size 256 --iterations 100
anyshmem-run -n 2 python -c '
import array, anyshmem
anyshmem.init()
count, seen = anyshmem.zeros(1, "int64"), array.array("q", [0])
anyshmem.atomic_add(count, 1, 0)
anyshmem.barrier()
anyshmem.get(seen, count, 0)
assert seen[0] == 2, seen
anyshmem.finalize()'
