# The header-only algorithms, on the host and with no job. One unit, since GoogleTest's header takes
# longer to compile than the tests.
anyshmem_suite_needs_gtest()
add_executable(core_test copy_test.cpp encoding_test.cpp mailbox_test.cpp route_test.cpp)
set_target_properties(core_test PROPERTIES UNITY_BUILD ON)
target_compile_options(core_test PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(core_test PRIVATE anyshmem_internal GTest::gtest_main)
add_test(NAME core COMMAND core_test)
set_tests_properties(core PROPERTIES LABELS sanitize TIMEOUT 120)
add_dependencies(sanitize_tests core_test)
