anyshmem_suite_needs_gtest()
add_executable(host_memory_test host_memory_test.cpp
  ${PROJECT_SOURCE_DIR}/src/backend/host_memory.cpp)
target_link_libraries(host_memory_test PRIVATE anyshmem_config anyshmem_internal GTest::gtest_main)
add_test(NAME host_memory COMMAND host_memory_test)
set_tests_properties(host_memory PROPERTIES LABELS sanitize TIMEOUT 120)
add_dependencies(sanitize_tests host_memory_test)
