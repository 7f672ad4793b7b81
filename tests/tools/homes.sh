#!/bin/bash
# The homes of the build tree, used as the clients of other libraries use theirs.
# shellcheck disable=SC2016  # The PEs expand their own variables.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/tools/cases.sh
source "$here/cases.sh"
# shellcheck source=tests/mpi/common.sh
source "$here/../mpi/common.sh"
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo UCX_NET_DEVICES=lo

rocshmem=$(anyshmem-info --home rocshmem --device=cpu)
nvshmem=$(anyshmem-info --home nvshmem --device=cpu)
openshmem=$(anyshmem-info --home=OpenSHMEM)

test_refuses_bad_input_in_one_line() {
  touch a.cpp
  refuses "unknown home 'mpi'; .* has: .*openshmem rocshmem" anyshmem-info --home mpi
  refuses "unknown home '..'" anyshmem-c++ --as=.. -c a.cpp
  refuses "--home takes one name" anyshmem-info --home
  refuses "unknown device 'gpu'" anyshmem-info --home rocshmem --device=gpu
  refuses "--as needs a value" anyshmem-c++ a.cpp --as
}

test_the_device_may_stand_first() {
  succeeds test "$(anyshmem-info --device=cpu --home nvshmem)" = "$nvshmem"
  succeeds test "$(anyshmem-info --device=cpu --home=rocshmem)" = "$rocshmem"
  refuses "unknown device 'gpu'" anyshmem-info --device=gpu --paths
}

test_one_include_folder_gives_every_header_and_the_declarations() {
  local part
  {
    echo '#include <rocshmem/rocshmem_config.h>'
    echo 'static_assert(ROCSHMEM_VENDOR_MAJOR_VERSION >= 3 && sizeof ROCSHMEM_GIT_HASH > 1);'
    for part in RMA_X RMA common AMO SIG_OP COLL P2P_SYNC TILE TILE_impl device mpi debug; do
      echo "#include <rocshmem/rocshmem_$part.hpp>"
    done
    cat <<'END'
using namespace rocshmem;
const auto& put = rocshmem_int_put_nbi_wave;
rocshmem_team_t team = nullptr;
void* opaque(rocshmem_ctx_t ctx) { return ctx.ctx_opaque; }
std::string text = std::to_string(std::clamp(std::complex<float>().real(), 0.F, 1.F));
std::ostringstream stream;
#ifdef HAVE_DEVICE_MALLOC_UNCACHED
constexpr unsigned uncached = hipDeviceMallocUncached;
#endif
static_assert(uncached == 3);
const char* built[] = {ROCSHMEM_INSTALL_PREFIX, ROCSHMEM_OFFLOAD_TARGETS, ROCSHMEM_BUILD_TYPE};
END
  } >a.cpp
  succeeds c++ -std=c++17 -Wall -Wextra -Werror -fsyntax-only -I"$rocshmem/include" a.cpp

  echo '#include <hip/hip_runtime_api.h>' >b.cpp
  expect_status 1 c++ -E -DANYSHMEM_DEVICE_CUDA -I"$rocshmem/include" b.cpp
  expect_output "this folder is for the cpu device"
}

test_the_options_of_hipcc_suit_every_device() {
  touch a.cpp
  local flags=(--show -fgpu-rdc --hip-link --offload-arch=gfx942:xnack- --rocm-path=/opt/rocm)
  succeeds anyshmem-c++ --as=rocshmem --device=cpu "${flags[@]}" a.cpp -lamdhip64 -lrocshmem
  expect_output "-I$rocshmem/include .* -L$rocshmem/lib "
  expect_no_output "gfx|rdc|hip-link|rocm-path|amdhip|-lrocshmem"
  succeeds anyshmem-c++ --device=cuda --compiler=nvcc --gpu=sm_80 "${flags[@]}" -c a.cpp
  expect_output " -arch=sm_80 "
  expect_no_output "gfx|hip-link|rocm-path"
  succeeds anyshmem-c++ --device=cuda --compiler=nvcc --show --offload-arch=gfx90a,sm_86 -c a.cpp
  expect_output " -arch=sm_86 "
  succeeds anyshmem-c++ --device=hip --compiler=hipcc --gpu=gfx90a "${flags[@]}" -c a.cpp
  expect_output " --offload-arch=gfx942:xnack- --rocm-path=/opt/rocm "
  expect_no_output gfx90a
}

test_rocshmem_info_describes_the_build() {
  succeeds "$rocshmem/bin/rocshmem_info"
  expect_output "^Version +: [0-9]+\.[0-9]+\.[0-9]+$"
  expect_output "^Install prefix +: $rocshmem$"
  expect_no_output ROCSHMEM_HEAP_SIZE
  succeeds "$rocshmem/bin/rocshmem_info" --envfull -o report
  grep -q ROCSHMEM_HEAP_SIZE report || fail "the file lacks the settings"
  expect_status 2 "$rocshmem/bin/rocshmem_info" -o
}

test_mpi_runs_for_a_program_that_neither_includes_nor_starts_it() {
  cat >a.cpp <<'END'
uint64_t declared_by_hipcc;
#include <rocshmem/rocshmem.hpp>
int main(int argc, char**) {
  rocshmem::rocshmem_init();
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  if (argc > 1) MPI_Abort(MPI_COMM_WORLD, 7);
  std::printf("%d of %d\n", rocshmem::rocshmem_my_pe(), size);
  rocshmem::rocshmem_finalize();
}
END
  succeeds anyshmem-c++ --as=rocshmem --device=cpu a.cpp
  export TMPDIR=$PWD # After a failure Open MPI may leave files.
  succeeds timeout 60 ./a.out
  expect_lines "0 of 1"
  succeeds timeout 60 "$MPIRUN" -n 1 ./a.out
  expect_lines "0 of 1"
  # The plug-in is found by way of the home's link too.
  LD_PRELOAD=$(echo "$rocshmem"/lib/libanyshmem_cpu.so.*) succeeds timeout 60 "$MPIRUN" -n 2 ./a.out
  expect_lines "0 of 2" "1 of 2"
  ANYSHMEM_MPIRUN=$MPIRUN succeeds timeout 60 anyshmem-run --mpi -n 2 ./a.out
  expect_lines "0 of 2" "1 of 2"
  expect_status 7 timeout 60 "$MPIRUN" -n 2 ./a.out abort
  TMPDIR=$scratch/tmp

  succeeds anyshmem-c++ --as=rocshmem --device=cpu --no-mpi --showme:libs
  expect_lines anyshmem_cpu
}

test_openshmem_commands_build_and_run() {
  PATH=$openshmem/bin:$PATH
  succeeds oshcc -std=c11 "$here/../install/plain_c/ring.c" -lsma -o ring
  succeeds oshrun -np 2 ./ring
  expect_lines "PE 0 got 1" "PE 1 got 0"
  printf '%s\n' '#include <shmemx.h>' '#include <iostream>' \
    'int main() { shmem_init(); std::cout << shmem_n_pes() << std::endl; shmem_finalize(); }' >a.cpp
  succeeds oshc++ a.cpp -o count
  succeeds oshrun -n 2 ./count
  expect_lines 2 2
}

test_oshrun_takes_the_options_of_other_launchers() {
  PATH=$openshmem/bin:$PATH
  succeeds oshrun --oversubscribe --allow-run-as-root --np 2 -x 'A=a b' -x HOME -genv B c \
    sh -c 'echo "$ANYSHMEM_PE $A $B $1"' sh -x
  expect_lines "0 a b c -x" "1 a b c -x"
  ANYSHMEM_MPIRUN="echo mpirun" succeeds oshrun -np 2 --map-by node program
  expect_lines "mpirun -np 2 --map-by node program"
  ANYSHMEM_MPIRUN=absent expect_status 2 oshrun --map-by node program
  expect_output "needs an MPI launcher"
  expect_status 2 oshrun -np
  expect_status 2 oshrun -np 1 -x 1=2 true
  refuses "not 'two'" oshrun -np two true
}

test_nvcc_of_the_home_builds_as_a_makefile_does() {
  PATH=$nvshmem/bin:$PATH
  local source flags=(-gencode "arch=compute_90,code=sm_90" -ccbin=c++ -t4)
  for source in shift shift_on; do
    succeeds nvcc "${flags[@]}" -dc -std=c++11 -O0 -lineinfo -Xptxas -v -Xcompiler -Wall,-Werror \
      -DACROSS_FILES -I"$nvshmem/include" "$here/../install/nvshmem/$source.cu" -o $source.o
  done
  succeeds nvcc "${flags[@]}" -dlink shift.o shift_on.o -L"$nvshmem/lib" -lnvshmem_device -o device.o
  # This link names no run path, as none does that counts on NVSHMEM's static library.
  succeeds c++ shift.o shift_on.o device.o -L"$nvshmem/lib" -lnvshmem -lcudart -lcuda -o ring
  succeeds nvshmrun -n 2 -ppn 2 ./ring
  expect_lines "PE 0 got 1" "PE 1 got 0"
}

test_the_options_of_nvcc_suit_the_cpu_device() {
  touch a.cu
  local flags=(--as=nvshmem --show -arch sm_80 -maxrregcount=32 --use_fast_math
    "--compiler-options=-fPIC,-Wall" -Xlinker "-rpath,/opt" a.cu -lnvshmem -lcuda -lnvidia-ml)
  succeeds anyshmem-c++ --device=cpu "${flags[@]}"
  expect_output " -Wl,-rpath,/opt "
  expect_output "-I$nvshmem/include -include cuda_runtime.h -fPIC -Wall "
  expect_no_output "sm_80|maxrreg|fast_math|-lnv|-lcuda"
  refuses "-gencode needs a value" anyshmem-c++ --as=nvshmem --device=cpu a.cu -gencode
}

test_what_needs_an_nvidia_gpu_says_so() {
  echo '#include <cub/block/block_reduce.cuh>' >a.cu
  expect_status 1 anyshmem-c++ --as=nvshmem --device=cpu -c a.cu
  expect_output "CUB works only on NVIDIA GPUs, and this build is for the cpu device"

  cat >lane.cuh <<'END'
__device__ inline unsigned lane() {
  unsigned id;
  asm volatile("" ::: "memory");
  asm volatile("{\n"
               "mov.u32 %0, %%laneid;}" : "=r"(id));
  return id;
}
END
  echo '#include "lane.cuh"' >a.cu
  succeeds anyshmem-c++ --as=nvshmem --device=cpu -c a.cu
  echo '__global__ void kernel(unsigned* id) { *id = lane(); }' >>a.cu
  expect_status 1 anyshmem-c++ --as=nvshmem --device=cpu -c a.cu
  expect_output "^anyshmem-c\+\+: lane.cuh:4: inline PTX works only on NVIDIA GPUs"
  echo 'void wait() { asm("nop"); } int broken = ;' >a.cu
  expect_status 1 anyshmem-c++ --as=nvshmem --device=cpu -c a.cu
  expect_no_output PTX
}

test_nvshmem_is_there_for_dlopen_and_nvshmem_info() {
  cat >a.c <<'END'
#include <dlfcn.h>
int main(void) {
  void* library = dlopen("libnvshmem_host.so.3", RTLD_NOW);
  return !library || !dlsym(library, "nvshmem_malloc");
}
END
  succeeds cc a.c -ldl
  LD_LIBRARY_PATH=$nvshmem/lib succeeds ./a.out
  succeeds "$nvshmem/bin/nvshmem-info" -a
  expect_output NVSHMEM_DISABLE_P2P
  expect_output "^NVSHMEM v[0-9]+\.[0-9]+\.[0-9]+, by anyshmem"
  expect_output ANYSHMEM_TIMEOUT
  expect_status 2 "$nvshmem/bin/nvshmem-info" -x
}

run_case "$@"
