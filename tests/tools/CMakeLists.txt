include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

add_library(fake_driver MODULE fake_driver.c)
set(fake_folder ${CMAKE_CURRENT_BINARY_DIR}/fake_driver)
set_target_properties(fake_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${fake_folder})

anyshmem_add_shell_tests(launcher launcher.sh SKIP mpirun ENVIRONMENT FAKE_DRIVER=${fake_folder})
foreach(mpi openmpi mpich)
  anyshmem_find_test_program(ANYSHMEM_TEST_MPIRUN_${mpi} mpirun.${mpi})
  if(ANYSHMEM_TEST_MPIRUN_${mpi})
    anyshmem_add_shell_tests(launcher.${mpi} launcher.sh ONLY mpirun PROPERTIES LABELS mpi
      ENVIRONMENT FAKE_DRIVER=${fake_folder} MPIRUN=${ANYSHMEM_TEST_MPIRUN_${mpi}})
  endif()
endforeach()

# Programs built by hand would lack the sanitizer's runtime.
if(TARGET anyshmem_cpu AND NOT ANYSHMEM_SANITIZE)
  anyshmem_add_shell_tests(compiler compiler.sh)
  anyshmem_add_shell_tests(homes homes.sh SKIP ^mpi_)
  get_property(plugins GLOBAL PROPERTY ANYSHMEM_MPI_PLUGINS)
  if(plugins)
    list(GET plugins 0 first)
    get_target_property(wrapper anyshmem_use_${first} ANYSHMEM_MPICC)
    string(REGEX REPLACE "mpicc([^/]*)$" "mpirun\\1" mpirun ${wrapper})
    anyshmem_add_shell_tests(homes homes.sh ONLY ^mpi_ ENVIRONMENT MPIRUN=${mpirun}
                             PROPERTIES LABELS mpi)
  endif()
  anyshmem_find_test_program(ANYSHMEM_TEST_GDB gdb)
  if(ANYSHMEM_TEST_GDB)
    anyshmem_add_shell_tests(debugging debugging.sh)
  endif()
  anyshmem_add_shell_tests(configure configure.sh ENVIRONMENT SOURCE=${PROJECT_SOURCE_DIR}
                           PROPERTIES TIMEOUT 300)
endif()

foreach(device ${ANYSHMEM_DEVICES})
  anyshmem_add_program(hip_names ${device} hip_names.hip)
  add_test(NAME tools.hip_names.${device} COMMAND anyshmem-run -n 2 $<TARGET_FILE:hip_names-${device}>)
  set_tests_properties(tools.hip_names.${device} PROPERTIES TIMEOUT 60)
  if(NOT device STREQUAL "cpu")
    set_tests_properties(tools.hip_names.${device} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  endif()
endforeach()

# A module that could print makes the driver reserve some 30 MiB in every PE.
if(TARGET anyshmem_cuda)
  add_test(NAME tools.no_printf_in_the_librarys_kernels
           COMMAND grep --count --text vprintf $<TARGET_FILE:anyshmem_cuda>)
  set_tests_properties(tools.no_printf_in_the_librarys_kernels PROPERTIES
                       PASS_REGULAR_EXPRESSION "^0\n" TIMEOUT 60)
endif()
