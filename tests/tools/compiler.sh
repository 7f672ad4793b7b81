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
  grep -q '^an\\ object/total.o: *' "an object/total.d" || fail "the rule has the wrong target"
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
  expect_output "^nvcc .* -arch sm_80 -std=c\+\+20 -Xcompiler=-std=gnu\+\+20 -Xcompiler -Werror .* -Xcompiler=-Os -x cu a.cpp$"
  expect_no_output "sm_90|native|c\+\+17|rdc|-O2"
}

test_spells_relocatable_code_for_each_device() {
  touch a.cpp
  for flag in -rdc=true "-rdc true" -fgpu-rdc -dc; do
    read -ra words <<<"$flag"
    succeeds anyshmem-c++ --device=cuda --compiler=nvcc --show -c a.cpp "${words[@]}" --hip-link
    expect_output " -rdc=true .*function-maxrregcount"
    expect_no_output "gpu-rdc|hip-link"
    succeeds anyshmem-c++ --device=hip --compiler=hipcc --show -c a.cpp "${words[@]}"
    expect_output " -fgpu-rdc "
    succeeds cxx --show -c a.cpp "${words[@]}"
    expect_no_output "rdc| -dc| true"
  done
  succeeds anyshmem-c++ --device=cuda --compiler=nvcc --show -c a.cpp -fgpu-rdc -rdc=false
  expect_no_output "rdc|function-maxrregcount"
  refuses "-rdc takes true or false" cxx -rdc=yes -c a.cpp
}

test_quotes_a_target_for_nvcc() {
  touch a.cpp
  succeeds anyshmem-c++ --device=cuda --compiler=nvcc --show -MMD -c a.cpp -o 'a b$.o'
  expect_output " -MT 'a\\\\ b[$][$].o' "
}

test_keeps_the_compilers_dialect_and_warnings() {
  cat >a.hip <<'END'
#include <hip/hip_runtime.h>
#ifdef __STRICT_ANSI__
#error "not the compiler's own dialect"
#endif
#define IS_SET(pointer) ((pointer) != nullptr)
#define SAME(a, b) ((a) == (b))
constexpr bool kForever = true;
__device__ int climb(int i) {
  do {
    if (++i > 3) return i;
  } while (kForever);
}
int step(int i) {
  switch (i) {
    case 0: i += IS_SET(&i) && SAME(i, i);  // Falls through.
    case 1: ++i; /* FALLTHRU */ case 2: ++i;
      // fall through

    default: return i;
  }
}
END
  succeeds cxx -Wall -Wextra -Werror -c a.hip
  printf '%s\n' 'int f(int i) {' 'switch (i) { case 0: ++i; // Adds one.' 'default: return i; } }' >b.hip
  expect_status 1 cxx -Wimplicit-fallthrough -Werror -c b.hip
  expect_output "^b.hip:[23]:.*fall"
}

test_leaves_coverage_notes_beside_the_program() {
  write_kernel
  mkdir out
  succeeds cxx --coverage -DSTEP=1 main.cc total.hip -o out/app
  expect_status 6 out/app
  succeeds ls out
  expect_lines app app-{main,total}.gc{no,da}
}

test_a_large_frame_meets_the_guard() {
  cat >a.hip <<'END'
#include <hip/hip_runtime.h>
__device__ __noinline__ int first() {
  volatile char frame[BYTES];
  frame[0] = 1;
  return frame[0];
}
__global__ void kernel() {
  __syncthreads();
  first();
}
int main() {
  kernel<<<1, 32>>>();
  return hipDeviceSynchronize();
}
END
  ulimit -c 0
  # The largest frame that CUDA allows needs no help from the compiler.
  for flags in "-DBYTES=524288 -fno-stack-clash-protection" -DBYTES=1000000; do
    read -ra words <<<"$flags"
    succeeds cxx "${words[@]}" a.hip
    expect_status 139 env ANYSHMEM_CPU_STACK=64K ./a.out
    expect_output "overflowed its stack"
  done
}

test_mistakes_no_option_for_a_like_one() {
  touch a.cpp
  succeeds cxx --compiler=clang++ --show -c a.cpp -stdlib=libc++
  expect_output " -std=gnu\+\+17 "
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

test_cc_links_libm_and_threads_and_shows_how() {
  printf '%s\n' '#include <math.h>' '#include <shmem.h>' \
    'int main(int n, char** v) { shmem_init(); shmem_finalize(); return cbrt(n * 27.5); }' >a.c
  succeeds anyshmem-cc a.c
  expect_status 3 ./a.out
  read -ra compile < <(anyshmem-cc --showme:compile)
  read -ra link < <(anyshmem-cc --showme:link)
  succeeds cc "${compile[@]}" a.c "${link[@]}" -o by_hand
  expect_status 3 ./by_hand
  succeeds anyshmem-cc --showme
  expect_output " -I.* -lanyshmem_cpu .* -pthread"
  succeeds anyshmem-cc --showme:libs
  expect_lines "anyshmem_cpu m"
  refuses "but not 'more'" anyshmem-cc --showme:more
}

run_case "$@"
