if(NOT TARGET anyshmem_ucx OR NOT TARGET anyshmem_cpu)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

if(NOT TARGET mpi_plain-cpu)  # Despite its name, it knows nothing of MPI.
  anyshmem_add_program(mpi_plain cpu NO_REWRITE ../mpi/plain.hip)
endif()
anyshmem_add_program(ucx_cases cpu NO_REWRITE cases.hip)
target_compile_options(ucx_cases-cpu PRIVATE -O0)

set(environment PLUGIN=$<TARGET_FILE:anyshmem_ucx>)
anyshmem_add_shell_tests(ucx jobs.sh ENVIRONMENT ${environment}
                         PROPERTIES LABELS ucx TIMEOUT 300 SKIP_RETURN_CODE 77)
set_tests_properties(ucx.128_pes_connect_at_first_use_and_stay_within_their_memory
                     PROPERTIES RUN_SERIAL ON)
anyshmem_add_shell_tests(ucx.machines machines.sh SKIP torchrun ENVIRONMENT ${environment}
                         PROPERTIES LABELS ucx TIMEOUT 300 SKIP_RETURN_CODE 77)

anyshmem_suite_needs_gtest()
add_executable(ucx_test plugin_test.cpp ${PROJECT_SOURCE_DIR}/src/transport/ucx/nearest_card.cpp)
target_include_directories(ucx_test PRIVATE ..)
target_compile_options(ucx_test PRIVATE -O0)
target_compile_definitions(ucx_test PRIVATE PLUGIN="$<TARGET_FILE:anyshmem_ucx>")
target_link_libraries(ucx_test PRIVATE anyshmem_internal GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(ucx_test anyshmem_ucx)
add_test(NAME ucx.plugin COMMAND ucx_test)
set_tests_properties(ucx.plugin PROPERTIES LABELS ucx TIMEOUT 120 ENVIRONMENT UCX_NET_DEVICES=lo)
