#!/bin/bash
# $PROGRAM is host_program.cpp, and $SHARED_ARRAYS is shared_arrays.cpp.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/../tools/cases.sh"
export ANYSHMEM_TIMEOUT=30 ANYSHMEM_INIT_TIMEOUT=30

play() { anyshmem-run -n 2 "$PROGRAM" "$@"; }

# under <option of ulimit> <value> <command>...
under() (
  ulimit "$1" "$2"
  "${@:3}"
)

test_any_device_leaves_signals_and_closed_streams_alone() {
  succeeds play signals closed_streams
  ANYSHMEM_P2P=off succeeds play signals closed_streams
}

test_any_device_returns_large_ranges_and_aligns_to_a_gibibyte() {
  succeeds play freed_memory free_behind_a_kernel alignments
  expect_output "rocshmem_align: the alignment, 2147483648, must be a power of two up to 1073741824"
}

test_any_device_survives_a_reset() {
  succeeds play device_reset
  ANYSHMEM_P2P=off succeeds play device_reset
}

test_freed_memory_can_be_kept() {
  ANYSHMEM_FREED_MEMORY=keep succeeds play freed_memory
}

test_the_launcher_runs_with_closed_streams() {
  play freed_memory <&- >&- 2>&- || fail "status $?"
}

test_children_are_no_part_of_the_job() {
  succeeds play children
  expect_output "rocshmem_barrier_all: this process is a fork of a PE"
}

test_threads_have_room_for_shared_arrays() {
  for stack in 256 8192 "$(ulimit -Hs)"; do
    ANYSHMEM_P2P=off succeeds under -s "$stack" anyshmem-run -n 2 "$SHARED_ARRAYS"
  done
}

test_the_heap_fits_a_limit_on_files() {
  succeeds under -f $((128 << 10)) play fill_heap
  expect_output "^got 112 MiB"
  expect_output "rocshmem_malloc: out of memory: .* a limit of 120 MiB, set by ulimit -f"
  expect_status 1 under -f 100 "$PROGRAM" alone
  expect_output "rocshmem_init: shared memory counts as a file.*ulimit -f is 100 KiB"
}

test_the_heap_fits_a_limit_on_addresses() {
  succeeds under -v $((2 << 20)) play fill_heap
  expect_output "^got [34].. MiB"
  expect_output "rocshmem_malloc: out of memory: .*, set by ulimit -v"
  ROCSHMEM_HEAP_SIZE=600M succeeds under -v $((2 << 20)) play fill_heap
  expect_output "a limit of 600 MiB, set by ROCSHMEM_HEAP_SIZE"
}

test_a_limit_that_stops_init_is_named() {
  expect_status 1 under -d 6000 "$PROGRAM" alone
  expect_output "rocshmem_init: cannot start a thread: .*ulimit -d is 6000 KiB"
  expect_no_output "ulimit -u"
  expect_status 1 under -n 8 play signals
  expect_output "rocshmem_init: .*ulimit -Hn is 8"
  succeeds under -l 0 play fill_heap
}

test_the_threads_and_children_of_an_mpi_job_behave_too() {
  export ROCSHMEM_BACKEND=ro
  succeeds play signals closed_streams
  succeeds play children freed_memory
  succeeds anyshmem-run -n 2 "$SHARED_ARRAYS"
}

run_case "$@"
