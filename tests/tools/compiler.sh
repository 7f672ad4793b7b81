#!/bin/bash
# anyshmem-c++ and anyshmem-cc, used as a build system would use them.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/cases.sh"

cxx() { anyshmem-c++ --device=cpu "$@"; }

write_kernel() {
  cat >launch.hpp <<'END'
#include <hip/hip_runtime.h>
template <int kStep>
__global__ void add(int* total) { atomicAdd(total, kStep); }
inline void launch(int* total) { add<STEP><<<2, 3>>>(total); }
END
  cat >total.hip <<'END'
#include "launch.hpp"
int total() {
  int* total = nullptr;
  if (hipHostMalloc(&total, sizeof(int)) != hipSuccess) return -1;
  *total = 0;
  launch(total);
  return hipDeviceSynchronize() == hipSuccess ? *total : -1;
}
END
  echo 'int total(); int main() { return total(); }' >main.cc
}

test_builds_objects_libraries_and_programs() {
  write_kernel
  mkdir "an object"
  succeeds cxx -D STEP=7 -fPIC -MD -c total.hip -o "an object/total.o"
  grep -q '^an.* object/total.o: *' "an object/total.d" || fail "the rule has the wrong target"
  grep -q launch.hpp "an object/total.d" || fail "the rule lacks the header"
  echo '"an object/total.o" -o libtotal.so' >words
  succeeds cxx -shared @words
  succeeds cxx main.cc -L. -ltotal "-Wl,-rpath,$PWD"
  expect_status 42 ./a.out
}

test_builds_several_sources_at_once() {
  write_kernel
  succeeds cxx -std=c++20 -Wall -Wextra -Werror -DSTEP=2 main.cc total.hip -oprogram
  expect_status 12 ./program
}

test_reports_errors_on_the_users_line() {
  printf '%s\n' 'void kernel(int);' 'int main() {' '  undeclared();' '}' >bad.cu
  expect_status 1 cxx -fsyntax-only bad.cu
  expect_output "^bad.cu:3:.*undeclared"
}

test_refuses_bad_input_in_one_line() {
  touch a.cpp b.cpp
  refuses "no input" anyshmem-c++
  refuses "no input" anyshmem-cc
  refuses "unknown device 'gpu'" anyshmem-c++ --device=gpu a.cpp
  refuses "--device needs a value" anyshmem-c++ a.cpp --device
  refuses "-o needs a value" cxx a.cpp -o
  refuses "no such file: 'c.cpp'" cxx -c c.cpp
  refuses "one source" cxx -c a.cpp b.cpp -o a.o
  refuses "cannot run 'absent'" cxx --compiler=absent -c a.cpp
  refuses "sm_70 or later" anyshmem-c++ --device=cuda --compiler=nvcc --gpu=sm_60 -c a.cpp
}

test_speaks_the_dialect_of_nvcc() {
  touch a.cpp
  succeeds anyshmem-c++ --device=cuda --compiler=nvcc --show -c a.cpp -arch sm_80 -std=gnu++20 -O2 \
    -Os -Xcompiler -Werror
  expect_output "^nvcc .* -arch sm_80 -std=c\+\+20 -Xcompiler -Werror .* -Xcompiler=-Os -x cu a.cpp$"
  expect_no_output "sm_90|native|c\+\+17|rdc|-O2"
}

test_mistakes_no_option_for_a_like_one() {
  touch a.cpp
  succeeds cxx --show -c a.cpp -stdlib=libc++
  expect_output " -std=c\+\+17 "
  succeeds anyshmem-c++ --device=cuda --compiler=nvcc --show -c a.cpp -std c++20
  expect_no_output "c\+\+17"
  succeeds cxx --show -shared a.o -Xlinker -h -Xlinker liba.so
  expect_output " -Xlinker -h -Xlinker liba.so "
}

test_ends_its_compiler_and_cleans_up_when_it_is_stopped() {
  touch a.cpp
  printf '%s\n' '#!/bin/sh' 'echo $$ >pid' 'exec sleep 20' >slow
  chmod +x slow
  anyshmem-c++ --device=cpu --compiler=./slow -c a.cpp &
  local wrapper=$! status=0
  eventually test -s pid
  kill -TERM $wrapper
  wait $wrapper || status=$?
  ((status == 143)) || fail "status $status, not 143"
  [[ ! -e /proc/$(<pid) ]] || fail "the compiler is left"
}

test_cc_links_only_when_asked() {
  echo 'int main(void) { return 0; }' >a.c
  succeeds anyshmem-cc --show -c a.c
  expect_no_output lanyshmem
  succeeds anyshmem-cc --show a.c
  expect_output "a.c -I.* -lanyshmem_cpu"
  succeeds anyshmem-cc -v
}

run_case "$@"
