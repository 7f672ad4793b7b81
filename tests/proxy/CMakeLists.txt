anyshmem_suite_needs_gtest()
add_executable(proxy_test chaos_test.cpp failure_test.cpp flow_test.cpp idle_backoff_test.cpp
               isolation_test.cpp rma_test.cpp semantics_test.cpp)
target_link_libraries(proxy_test PRIVATE anyshmem_internal anyshmem_proxy anyshmem_transport
                      anyshmem_bootstrap anyshmem_config GTest::gmock_main)
set_target_properties(proxy_test PROPERTIES UNITY_BUILD ON)
target_compile_options(proxy_test PRIVATE $<$<CONFIG:Release>:-O1>)
add_test(NAME proxy COMMAND proxy_test)
set_tests_properties(proxy PROPERTIES LABELS sanitize TIMEOUT 240)
add_dependencies(sanitize_tests proxy_test)

# The sources as one unit, since each would spend its time on the same headers.
file(GLOB sources ${PROJECT_SOURCE_DIR}/src/transport/messages/*.cpp)
list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/frame_fuzzer.cpp)
list(TRANSFORM sources REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" unit ${sources})
file(CONFIGURE OUTPUT frame_fuzzer_unit.cpp CONTENT "${unit}")
anyshmem_add_fuzzer(frame SOURCES ${CMAKE_CURRENT_BINARY_DIR}/frame_fuzzer_unit.cpp)
