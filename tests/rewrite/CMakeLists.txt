add_executable(rewrite_test rewrite_test.cpp)
target_link_libraries(rewrite_test PRIVATE anyshmem_rewrite GTest::gtest_main)
add_test(NAME rewrite COMMAND rewrite_test)
set_tests_properties(rewrite PROPERTIES TIMEOUT 60)
