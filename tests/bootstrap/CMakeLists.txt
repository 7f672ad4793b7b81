anyshmem_suite_needs_gtest()
add_executable(bootstrap_test bootstrap_test.cpp launch_test.cpp node_test.cpp)
target_link_libraries(bootstrap_test PRIVATE
  anyshmem_bootstrap anyshmem_config anyshmem_internal GTest::gtest_main)
# A process for each suite, so that those that fork inherit no threads.
set(suites Launch Bootstrap Address Access Node Death)
foreach(suite ${suites})
  string(TOLOWER bootstrap.${suite} name)
  add_test(NAME ${name} COMMAND bootstrap_test --gtest_filter=${suite}.*)
  set_tests_properties(${name} PROPERTIES LABELS sanitize TIMEOUT 120
                       FAIL_REGULAR_EXPRESSION "Running 0 tests")
endforeach()
# A suite that is missing from the list would never run.
list(JOIN suites ".*:" listed)
add_test(NAME bootstrap.every_suite_is_listed COMMAND bootstrap_test --gtest_filter=-${listed}.*)
set_tests_properties(bootstrap.every_suite_is_listed PROPERTIES TIMEOUT 120
                     PASS_REGULAR_EXPRESSION "Running 0 tests")
add_dependencies(sanitize_tests bootstrap_test)
