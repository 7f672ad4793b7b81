anyshmem_suite_needs_gtest()
add_executable(settings_test settings_test.cpp)
target_link_libraries(settings_test PRIVATE anyshmem_config anyshmem_internal GTest::gtest_main)
target_compile_definitions(settings_test PRIVATE
  SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
add_test(NAME settings COMMAND settings_test)
set_tests_properties(settings PROPERTIES TIMEOUT 60)
