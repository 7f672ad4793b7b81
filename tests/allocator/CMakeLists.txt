anyshmem_suite_needs_gtest()
set(tested allocation_table.cpp allocator.cpp arena.cpp backing.cpp heap.cpp)
list(TRANSFORM tested PREPEND ${PROJECT_SOURCE_DIR}/src/memory/)
add_executable(allocator_test allocator_test.cpp arena_test.cpp heap_test.cpp ${tested})
target_link_libraries(allocator_test PRIVATE
  anyshmem_bootstrap anyshmem_config anyshmem_internal GTest::gtest_main)
add_test(NAME allocator COMMAND allocator_test)
set_tests_properties(allocator PROPERTIES LABELS sanitize TIMEOUT 120)
add_dependencies(sanitize_tests allocator_test)
