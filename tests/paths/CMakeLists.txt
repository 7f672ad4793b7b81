include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

if(GTest_FOUND)
  add_executable(paths_test paths_test.cpp ${PROJECT_SOURCE_DIR}/src/topology/paths.cpp)
  set_target_properties(paths_test PROPERTIES UNITY_BUILD ON)
  target_link_libraries(paths_test PRIVATE anyshmem_internal GTest::gtest_main)
  add_test(NAME paths.model COMMAND paths_test)
  set_tests_properties(paths.model PROPERTIES TIMEOUT 60)
endif()

if(TARGET anyshmem_cpu AND NOT ANYSHMEM_SANITIZE)
  anyshmem_add_program(stopped_owner cpu NO_REWRITE stopped_owner.cpp)
  anyshmem_add_shell_tests(paths jobs.sh ENVIRONMENT STOPPED_OWNER=$<TARGET_FILE:stopped_owner-cpu>)
endif()
