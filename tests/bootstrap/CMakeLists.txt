anyshmem_suite_needs_gtest()
add_executable(bootstrap_test bootstrap_test.cpp launch_test.cpp node_test.cpp)
target_link_libraries(bootstrap_test PRIVATE
  anyshmem_bootstrap anyshmem_config anyshmem_internal GTest::gtest_main)
# A process for each suite, so that those that fork inherit no threads.
foreach(suite Launch Bootstrap Address Access Node Death)
  string(TOLOWER bootstrap.${suite} name)
  add_test(NAME ${name} COMMAND bootstrap_test --gtest_filter=${suite}.*)
  set_tests_properties(${name} PROPERTIES LABELS sanitize TIMEOUT 120)
endforeach()
add_dependencies(sanitize_tests bootstrap_test)
