anyshmem_suite_needs_gtest()
add_executable(allocator_test allocator_test.cpp heap_test.cpp
  ${PROJECT_SOURCE_DIR}/src/memory/allocator.cpp ${PROJECT_SOURCE_DIR}/src/memory/heap.cpp
  ${PROJECT_SOURCE_DIR}/src/memory/allocation_table.cpp ${PROJECT_SOURCE_DIR}/src/memory/backing.cpp)
target_link_libraries(allocator_test PRIVATE anyshmem_config anyshmem_internal GTest::gtest_main)
add_test(NAME allocator COMMAND allocator_test)
set_tests_properties(allocator PROPERTIES LABELS sanitize TIMEOUT 120)
add_dependencies(sanitize_tests allocator_test)
