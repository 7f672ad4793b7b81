include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

function(add_program_beside_mpi name mpi source)
  anyshmem_add_program(${name} cpu NO_REWRITE ${source})
  target_compile_definitions(${name}-cpu PRIVATE HAVE_EXTERNAL_MPI)
  target_compile_options(${name}-cpu PRIVATE -O0)
  target_link_libraries(${name}-cpu PRIVATE mpi_observer_${mpi} anyshmem_use_${mpi})
  set_target_properties(${name}-cpu PROPERTIES ENABLE_EXPORTS ON)
endfunction()

add_library(cray_check MODULE cray_check.c)
target_link_libraries(cray_check PRIVATE ${CMAKE_DL_LIBS})
add_library(newer_plugin MODULE other_plugin.c)
add_library(unversioned_plugin MODULE other_plugin.c)
target_compile_definitions(unversioned_plugin PRIVATE OLD)

foreach(mpi openmpi mpich)
  if(NOT TARGET anyshmem_mpi_${mpi})
    continue()
  endif()
  get_target_property(wrapper anyshmem_use_${mpi} ANYSHMEM_MPICC)
  string(REGEX REPLACE "mpicc([^/]*)$" "mpirun\\1" mpirun ${wrapper})
  set(environment MPI=${mpi} MPIRUN=${mpirun})

  # Cases named for one MPI are left to it, and those named for the device run on a GPU too.
  if(TARGET anyshmem_cpu)
    if(NOT TARGET mpi_plain-cpu)
      anyshmem_add_program(mpi_plain cpu NO_REWRITE plain.hip)
      target_compile_options(mpi_plain-cpu PRIVATE -O0)
    endif()
    add_library(mpi_observer_${mpi} OBJECT observer.cpp)
    target_link_libraries(mpi_observer_${mpi} PRIVATE anyshmem_use_${mpi})
    add_program_beside_mpi(beside_${mpi} ${mpi} beside_mpi.cpp)
    add_executable(other_peer_${mpi} other_peer.cpp)
    target_link_libraries(other_peer_${mpi} PRIVATE anyshmem_internal anyshmem_bootstrap
                          anyshmem_config anyshmem_use_${mpi})
    target_compile_options(other_peer_${mpi} PRIVATE -O0)
    string(REPLACE ${mpi} "" other openmpimpich)
    anyshmem_add_shell_tests(mpi.${mpi} jobs.sh SKIP ^${other}
      ENVIRONMENT ${environment} DEVICE=cpu CRAY_CHECK=$<TARGET_FILE:cray_check>
        PLUGIN=$<TARGET_FILE:anyshmem_mpi_${mpi}> NEWER_PLUGIN=$<TARGET_FILE:newer_plugin>
        UNVERSIONED_PLUGIN=$<TARGET_FILE:unversioned_plugin>
      PROPERTIES LABELS mpi)
  endif()
  if(NOT mpi STREQUAL openmpi)
    continue()
  endif()

  if(TARGET anyshmem_cpu)
    add_program_beside_mpi(mpi_scale ${mpi} scale.cpp)
    add_test(NAME mpi.two_namespaces
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/namespaces.sh ${mpirun} $<TARGET_FILE:jacobi-cpu>)
    set_tests_properties(mpi.two_namespaces PROPERTIES LABELS mpi TIMEOUT 120 SKIP_RETURN_CODE 77)
  endif()
  foreach(device cuda hip)
    if(TARGET anyshmem_${device})
      anyshmem_add_program(mpi_plain ${device} plain.hip)
      anyshmem_add_shell_tests(mpi.${device} jobs.sh ONLY device_
        ENVIRONMENT ${environment} DEVICE=${device} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
    endif()
  endforeach()
endforeach()
