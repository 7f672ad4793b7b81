# Dispatch and combine, against a serial model. The cases take their device from $PROGRAM.
include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT TARGET anyshmem_${device})
    continue()
  endif()
  anyshmem_add_program(experts-test ${device} NO_REWRITE main.cpp)
  add_dependencies(experts-test-${device} anyshmem-run)
  # As C++20, the program crashes nvcc 13.
  set_target_properties(experts-test-${device} PROPERTIES CXX_STANDARD 17)
  target_compile_options(experts-test-${device} PRIVATE -O1)
  set(program ENVIRONMENT PROGRAM=$<TARGET_FILE:experts-test-${device}>)
  if(device STREQUAL cpu)
    anyshmem_add_shell_tests(experts.cpu cases.sh SKIP "^(mpi|ucx|gpu)_" ${program})
    if(TARGET anyshmem_ucx)
      anyshmem_add_shell_tests(experts.cpu cases.sh ONLY "^ucx_" ${program} PROPERTIES LABELS ucx)
    endif()
    anyshmem_add_shell_tests(experts.cpu cases.sh ONLY "^mpi_" ${program} PROPERTIES LABELS mpi)
  else()
    anyshmem_add_shell_tests(experts.${device} cases.sh SKIP "^(cpu|ucx)_" ${program}
                             PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
    if(TARGET anyshmem_ucx)
      anyshmem_add_shell_tests(experts.${device} cases.sh ONLY "^ucx_" SKIP "_cpu_" ${program}
                               PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
    endif()
  endif()
endforeach()
