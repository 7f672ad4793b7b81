#!/bin/bash
# What gdb shows of a program on the cpu device.
# shellcheck source=tests/tools/cases.sh
source "$(dirname "$0")/cases.sh"

test_shows_a_threads_position_and_stops_at_a_wrong_argument() {
  cat >app.hip <<'END'
#include <rocshmem/rocshmem.hpp>
using namespace rocshmem;

__global__ void spread(int* data) {
  const int pe = threadIdx.x / 5 * blockIdx.y;
  rocshmem_int_p(data, 1, pe);
}

int main() {
  rocshmem_init();
  spread<<<dim3(1, 2), 6>>>(static_cast<int*>(rocshmem_malloc(sizeof(int))));
  hipDeviceSynchronize();
  rocshmem_finalize();
}
END
  succeeds anyshmem-c++ --device=cpu -g app.hip -o app
  succeeds gdb -nx -batch -ex 'break app.hip:6 if threadIdx.x == 3 && blockIdx.y == 1' -ex run \
    -ex 'p threadIdx' -ex 'p blockIdx' -ex 'p blockDim' -ex 'p gridDim' -ex continue -ex bt \
    -ex 'frame function spread' -ex 'p pe' -ex 'p threadIdx.x' ./app
  expect_output '^.1 = \{x = 3, y = 0, z = 0\}'
  expect_output '^.2 = \{x = 0, y = 1, z = 0\}'
  expect_output '^.3 = \{x = 6, y = 1, z = 1\}'
  expect_output '^.4 = \{x = 1, y = 2, z = 1\}'
  expect_output 'SIGTRAP'
  expect_output '^#[0-9]+ .* spread .* at app.hip:6$'
  expect_output '^.5 = 1$'
  expect_output '^.6 = 5$'
}

run_case "$@"
