#!/bin/bash
# Builds a wheel from a git URL, installs it in a fresh environment outside the checkout, and tests
# it there. All is one case, so that the wheel is built once.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/cases.sh
source "$here/../tools/cases.sh"

make_repository() {
  mkdir repository
  cp -r "$SOURCE"/{CMakeLists.txt,LICENSE,pyproject.toml,.gitignore} \
    "$SOURCE"/{cmake,examples,include,python,src,tools} repository
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm test
}

test_wheel() {
  make_repository
  succeeds python3 -m venv environment
  # The build tree's commands must not stand in for the wheel's.
  PATH=$PWD/environment/bin:${PATH#*:}
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
  succeeds pip wheel --wheel-dir wheels "git+file://$PWD/repository" \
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

  succeeds python "$here/../docs/run_page.py" "$SOURCE/docs/python.md"
  cp -r "$here" tests
  pytest -q -rs --basetemp=pytest tests/test_jobs.py
}

run_case "$@"
