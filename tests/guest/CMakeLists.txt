# The library as a guest in the program's process: signals, descriptors, limits, children, memory.
include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

# A sanitizer has threads, addresses and stacks of its own.
if(ANYSHMEM_SANITIZE)
  return()
endif()

if(TARGET anyshmem_cpu)
  anyshmem_add_program(host_program cpu NO_REWRITE host_program.cpp)
  anyshmem_add_program(shared_arrays cpu NO_REWRITE shared_arrays.cpp)
  target_compile_options(host_program-cpu PRIVATE -O0)
  target_compile_options(shared_arrays-cpu PRIVATE -O0)
  set(programs PROGRAM=$<TARGET_FILE:host_program-cpu> SHARED_ARRAYS=$<TARGET_FILE:shared_arrays-cpu>)
  anyshmem_add_shell_tests(guest.cpu cases.sh SKIP mpi ENVIRONMENT ${programs})
  if(TARGET anyshmem_mpi_openmpi)
    anyshmem_add_shell_tests(guest.cpu cases.sh ONLY mpi ENVIRONMENT ${programs}
                             PROPERTIES LABELS mpi)
  endif()
endif()

foreach(device cuda hip)
  if(TARGET anyshmem_${device})
    anyshmem_add_program(host_program ${device} host_program.cpp)
  endif()
endforeach()

if(TARGET anyshmem_cuda)
  anyshmem_add_shell_tests(guest.cuda cases.sh ONLY ^any_device
                           ENVIRONMENT PROGRAM=$<TARGET_FILE:host_program-cuda>
                           PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
endif()
