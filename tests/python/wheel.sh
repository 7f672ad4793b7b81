#!/bin/bash
# Builds a wheel from a git URL, installs it in a fresh environment outside the checkout, and tests
# it there. All is one case, so that the wheel is built once.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/cases.sh
source "$here/../tools/cases.sh"

make_repository() {
  mkdir repository
  cp -r "$SOURCE"/{CMakeLists.txt,LICENSE,pyproject.toml,.gitignore} \
    "$SOURCE"/{cmake,examples,include,python,src,third_party,tools} repository
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm test
}

# Makes the environment ./torch. conda-forge's PyTorch for CPUs is far smaller than PyPI's, which
# brings the libraries of CUDA along. Version 2.10 is the first with DLPack's C interface.
install_torch() {
  if command -v micromamba >/dev/null; then
    local version
    version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
    succeeds micromamba create -qy -p "$PWD/torch" -c conda-forge "python=$version" \
      'pytorch>=2.10=cpu_generic*' numpy pytest transformers
  else
    succeeds python -m venv torch
    succeeds torch/bin/pip install 'torch>=2.10' numpy pytest transformers
  fi
}

# A wheel holds no links, so the libraries of its homes are linker scripts.
check_home_of_nvshmem() {
  local home
  home=$(anyshmem-info --home nvshmem)
  succeeds "$home/bin/nvcc" -O0 -arch=sm_90 -c "$here/../install/nvshmem/shift.cu" -o shift.o
  succeeds c++ shift.o -L"$home/lib" -lnvshmem_host -lnvshmem_device -lcudart -o shift
  succeeds "$home/bin/nvshmrun" -n 2 ./shift
  expect_output 'PE 0 got 1'
}

test_wheel() {
  make_repository
  succeeds python3 -m venv environment
  # The build tree's commands must not stand in for the wheel's.
  PATH=$PWD/environment/bin:${PATH#*:}
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
  succeeds pip wheel --wheel-dir wheels "git+file://$PWD/repository" \
    -C cmake.define.ANYSHMEM_BITCODE="${BITCODE//,/;}" \
    -C cmake.build-type=Debug -C cmake.args="-DANYSHMEM_DEVICES=cpu;-DCMAKE_CXX_FLAGS_DEBUG=-O0"
  rm -rf repository
  succeeds pip install --no-compile wheels/anyshmem-*.whl numpy pytest mpi4py

  prefix=$(python -c 'import anyshmem; print(anyshmem.prefix())')
  [[ $prefix == "$PWD"/environment/* ]] || fail "the package is in $prefix"
  # A package that is imported later is then free to bring a newer one.
  succeeds python -c 'import anyshmem; print(open("/proc/self/maps").read())'
  expect_output libanyshmem_cpu
  expect_no_output 'libstdc\+\+'
  succeeds anyshmem-c++ -O1 "$prefix/examples/jacobi/jacobi.cpp" -o jacobi
  readelf -d jacobi | grep -qF "$prefix/lib" || fail "the program uses another install"
  succeeds anyshmem-run -n 2 ./jacobi --size 64 --iterations 10
  check_home_of_nvshmem

  succeeds python "$here/../docs/run_page.py" "$SOURCE/docs/python.md"
  cp -r "$here" tests
  local with_torch="frameworks or torchrun"
  pytest -q -rs --basetemp=pytest tests/test_jobs.py -k "not ($with_torch)"

  if [[ $BITCODE ]]; then
    succeeds pip install --no-compile triton==3.6.0
    succeeds pytest -q -rs --basetemp=pytest tests/in_triton/test_compiler.py
    expect_no_output skipped
  fi

  install_torch
  succeeds pip --python torch/bin/python install --no-compile wheels/anyshmem-*.whl
  # PyTorch leaves folders in TMPDIR.
  mkdir torch/tmp
  TMPDIR=$PWD/torch/tmp succeeds torch/bin/python -m pytest -q -rs tests/test_jobs.py -k "$with_torch"
  expect_no_output skipped
  TMPDIR=$PWD/torch/tmp succeeds torch/bin/python -m pytest -q -rs tests/test_torch.py
  expect_no_output skipped
  TMPDIR=$PWD/torch/tmp succeeds torch/bin/python -m pytest -q -rs tests/test_experts.py
  expect_no_output skipped
  for page in pytorch experts; do
    PATH=$PWD/torch/bin:$PATH TMPDIR=$PWD/torch/tmp \
      succeeds python "$here/../docs/run_page.py" "$SOURCE/docs/$page.md"
  done

  if [[ $HAS_UCX ]]; then
    local plugins=("$prefix"/lib/libanyshmem_ucx.so.*)
    PYTHON=$PWD/torch/bin/python PLUGIN=${plugins[0]} \
      env -u KNOWN_CASES bash "$here/../ucx/machines.sh" torchrun_spans_machines || (($? == 77))
  fi
}

run_case "$@"
