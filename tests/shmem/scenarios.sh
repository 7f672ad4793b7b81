#!/bin/bash
# How OpenSHMEM programs are built, start, end and fail.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"

scenario() { anyshmem-run -np "$1" shmem_scenarios "$2"; }

test_restart() {
  succeeds scenario 3 restart
}

test_threads() {
  succeeds scenario 3 use_threads
}

threads() { anyshmem-run -np "$1" shmem_threads "$2"; }

test_threads_share_an_active_set_with_a_psync_each() {
  succeeds threads 3 share_a_set
  ANYSHMEM_P2P=off succeeds threads 2 share_a_set
}

test_a_psync_may_be_fresh_null_or_not_symmetric() {
  succeeds threads 3 pass_any_sync
  ANYSHMEM_P2P=off succeeds threads 2 pass_any_sync
}

test_threads_split_different_parents_at_once() {
  succeeds threads 3 split_at_once
}

test_threads_init_at_once() {
  succeeds threads 2 init_at_once
}

test_threads_that_collide_in_a_collective_are_named() {
  expect_status 1 threads 2 share_a_sync
  expect_output "PE 0: shmem_sync: another thread"
  expect_status 1 threads 2 share_the_heap
  expect_output "PE 0: shmem_malloc: another thread"
}

# two_builds <program of PE 0> <program of PE 1> [argument]
two_builds() {
  cp "$1" pe0
  cp "$2" pe1
  # shellcheck disable=SC2016  # Each PE expands these.
  anyshmem-run -np 2 sh -c 'exec "./pe$ANYSHMEM_PE" "$0"' "${3:-heap}"
}

test_two_executables_share_the_heap_but_no_variables() {
  for id in sha1 none; do
    local build=(anyshmem-cc "$SHMEM_TESTS/two_builds.c" "-Wl,--build-id=$id")
    succeeds "${build[@]}" -DVARIANT=0 -DSPARE=8 -o plain
    succeeds "${build[@]}" -DVARIANT=1 -DSPARE=8 -o swapped
    succeeds "${build[@]}" -DVARIANT=0 -DSPARE=1000000 -o larger
    succeeds two_builds plain plain variable
    for other in swapped larger; do
      succeeds two_builds plain $other
      expect_status 1 two_builds plain $other variable
      expect_output "shmem_long_p: .*static variable, .* PE . runs another executable"
    done
  done
}

test_profiler() {
  succeeds scenario 2 profile
}

test_global_exit() {
  expect_status 42 scenario 3 exit_globally
}

test_forked_child_has_its_own_variables() {
  succeeds scenario 2 fork_a_child
}

test_other_threads_lose_no_stores() {
  succeeds scenario 1 write_during_init
}

test_untouched_variables_take_no_memory() {
  succeeds scenario 1 leave_variables_untouched
}

test_a_loop_of_lock_tests_gives_up_a_shared_core() {
  local core
  core=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
  succeeds taskset -c "$core" anyshmem-run -np 2 shmem_scenarios test_a_held_lock
}

test_start_pes_finalizes_at_exit() {
  succeeds scenario 2 end_implicitly
  expect_lines "PE 0 added to 0" "PE 1 added to 0"
}

test_settings() {
  # The program's variables alone are larger than this.
  SHMEM_SYMMETRIC_SIZE=1M SHMEM_VERSION=1 succeeds scenario 2 fill_the_heap
  expect_output "^anyshmem [0-9]"
  expect_output "PE 1: shmem_malloc: out of memory"
  SMA_SYMMETRIC_SIZE=1.5m SMA_INFO=y SHMEM_DEBUG=y succeeds scenario 1 fill_the_heap
  expect_output "^SHMEM_VERSION"
  expect_output "PE 0: .*the heap may grow to"
}

# rejects <case> <pattern>
rejects() {
  expect_status 1 shmem_scenarios "$1"
  expect_output "^anyshmem: PE 0: $2"
  (($(wc -l <output) == 1)) || fail "more than one line: $1"
}

test_bad_arguments() {
  rejects before_init "shmem_long_p: called before init"
  rejects bad_pe "shmem_long_put: PE 7 is out of range"
  rejects on_stack "shmem_long_atomic_inc: .*outside the symmetric heap"
  rejects constant "shmem_long_p: .*outside the symmetric heap"
  rejects misaligned "shmem_int_atomic_inc: .*misaligned"
  rejects bad_stride "shmem_long_iput: a stride is 0"
  rejects strides_too_far "shmem_long_iget: .* of allocation 1 .*past its end"
  rejects stride_overflows "shmem_long_iput: .*absurdly large"
  rejects bad_comparison "shmem_long_wait_until: unknown comparison 17"
  rejects null_values "shmem_long_test_all_vector: a null pointer"
  rejects null_indices "shmem_long_test_some: a null pointer"
  rejects null_fetch "shmem_long_atomic_fetch_nbi: a null pointer"
  rejects bad_signal "shmem_putmem_signal: unknown signal operation 9"
  rejects invalid_context "shmem_ctx_long_p: the context is SHMEM_CTX_INVALID"
  rejects invalid_team "shmem_long_collect: the team is SHMEM_TEAM_INVALID"
  rejects bad_root "shmem_long_broadcast: root 5 is out of range"
  rejects bad_set "shmem_barrier: the active set .* size 5 does not fit"
  rejects negative_count "shmem_long_sum_to_all: the count is negative"
  rejects free_a_variable "shmem_free: .* is not the start of a live allocation"
  rejects lock_not_held "shmem_clear_lock: this PE does not hold the lock"
}

test_mismatch() {
  expect_status 1 scenario 2 unequal_scans
  expect_output "shmem_long_sum_inscan: mismatch: .*scan of (8 .*scan of 16|16 .*scan of 8) bytes"
}

test_outsider_of_an_active_set() {
  expect_status 1 scenario 2 not_in_set
  expect_output "shmem_barrier: the active set .* does not include this PE"
}

test_failed_collectives_can_return() {
  export ANYSHMEM_ON_ERROR=return
  for case in bad_root invalid_team; do
    succeeds shmem_scenarios $case
    expect_output "the call returned 1"
  done
}

test_every_pe_refuses_arrays_that_overlap() {
  export ANYSHMEM_ON_ERROR=return
  for case in collect alltoalls; do
    succeeds scenario 2 ${case}_in_place
    expect_output "PE 0: shmem_long_$case: dest, .* overlaps source"
    expect_output "PE 1: shmem_long_$case: dest, .* overlaps source"
  done
}

test_stall_reports() {
  export ANYSHMEM_STALL_REPORT=0.1 ANYSHMEM_TIMEOUT=0.6
  expect_status 1 shmem_scenarios stall
  local offset
  offset=$(nm "$(command -v shmem_scenarios)" | sed -n 's/^0*\([0-9a-f]*\) b word$/\1/p')
  expect_output "shmem_long_wait_until: still waiting .*0x$offset of the executable.* == 99; it is 0"
  expect_status 1 scenario 2 stall_on_lock
  expect_output "PE 0: shmem_set_lock: .*waiting .*for the lock .*behind PE 1"
}

# The variables are found however the linker has laid them out.
test_kinds_of_executable() {
  local sources=("$SHMEM_TESTS"/standard/{main,memory}.c)
  succeeds anyshmem-cc -std=c11 -Wall -Wextra -pedantic -Werror -fPIE -c "${sources[@]}"
  for flags in -no-pie "-pie -Wl,-z,relro,-z,now" "-pie -Wl,-z,norelro,-z,noseparate-code"; do
    # shellcheck disable=SC2086
    succeeds anyshmem-cc $flags main.o memory.o -o program
    succeeds anyshmem-run -n 2 ./program
  done
}

test_a_program_may_close_the_library_and_exit() {
  cat >closer.c <<'END'
#include <dlfcn.h>
int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  ((void (*)(void))dlsym(library, "shmem_init"))();
  ((void (*)(void))dlsym(library, "shmem_finalize"))();
  return dlclose(library);
}
END
  succeeds cc closer.c -o closer -ldl
  succeeds ./closer "$(ldd "$(command -v shmem_scenarios)" | awk '/libanyshmem/ { print $3 }')"
}

test_c99_and_the_old_header() {
  cat >old.c <<'END'
#define put(x) x
#define min 1
#include <iso646.h>
#include <mpp/shmem.h>
#include <mpp/shmemx.h>
long flag = 1;
int main(void) {
  start_pes(0);
  shmem_wait_until(&flag, _SHMEM_CMP_EQ, 1);
  return _my_pe();
}
END
  succeeds anyshmem-cc -std=c99 -Wall -Wextra -pedantic -Werror old.c -o old
  succeeds ./old
}

test_the_manual_quotes_the_example() {
  local root=$SHMEM_TESTS/../..
  # shellcheck disable=SC2016
  sed -n '/^```cpp/,/^```$/{/^```/d;s/^ *//;p}' "$root/docs/openshmem.md" >quoted
  (($(wc -l <quoted) > 10)) || fail "the manual quotes no code"
  sed 's/^ *//' "$root/examples/host_to_kernel/host_to_kernel.cpp" >example
  expect_status 1 grep -vxFf example quoted
}

test_autoconf() {
  cat >configure.ac <<'END'
AC_INIT([probe], [1])
AC_PROG_CC
AC_CHECK_HEADERS([shmem.h shmemx.h])
AC_CHECK_FUNCS([shmem_team_split_2d shmem_no_such_routine])
END
  succeeds autoconf
  succeeds ./configure CC=anyshmem-cc
  expect_output "shmemx.h... yes"
  expect_output "shmem_team_split_2d... yes"
  expect_output "shmem_no_such_routine... no"
}

test_same_results_as_oshmem() {
  # Open MPI 4.1 fails these itself: it overruns the stack in 32-bit fetching atomics, compares
  # unsigned numbers as signed ones, and hangs in a contended shmem_test_lock.
  local its_faults='atomics.*count_u?int$|waits_compare_(u|size)|won_by_a_test'
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo UCX_NET_DEVICES=lo
  succeeds oshcc -w "$SHMEM_TESTS"/standard/*.c -o theirs
  # A file for each PE, since launchers may split lines.
  # shellcheck disable=SC2016  # Each PE expands these.
  local apart=(sh -c 'exec "$@" >"$0.${ANYSHMEM_PE:-$OMPI_COMM_WORLD_RANK}"')
  TMPDIR=$PWD oshrun -np 2 --oversubscribe --mca memory ^patcher "${apart[@]}" theirs \
    ./theirs . "$its_faults"
  anyshmem-run -np 2 "${apart[@]}" ours shmem_standard-cpu
  sort theirs.[01] >theirs.txt
  sort ours.[01] >ours.txt
  (($(wc -l <theirs.txt) > 200)) || fail "Open MPI ran too few tests"
  comm -23 theirs.txt ours.txt >output
  [[ ! -s output ]] || fail "we did not see what Open MPI saw"
}

run_case "$@"
