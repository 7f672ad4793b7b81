# As a project has it that counts on NVSHMEM's package. Only with nvcc can it enable CUDA.
cmake_minimum_required(VERSION 3.19)
project(shift LANGUAGES ${LANGUAGES})
find_package(NVSHMEM 3.4 REQUIRED)
add_library(nvshmem_host ALIAS nvshmem::nvshmem_host)
add_library(nvshmem_device ALIAS nvshmem::nvshmem_device)
if(NOT EXISTS ${NVSHMEM_INCLUDE_DIR}/nvshmem.h OR NOT EXISTS ${NVSHMEM_BIN_DIR}/nvshmrun)
  message(FATAL_ERROR "The package's variables name other folders")
endif()

add_executable(ring shift.cu shift_on.cu)
target_compile_definitions(ring PRIVATE ACROSS_FILES)
set_target_properties(ring PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_STANDARD 11)
target_link_libraries(ring nvshmem_host nvshmem_device)
