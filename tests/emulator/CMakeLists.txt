anyshmem_suite_needs_gtest()
if(NOT TARGET anyshmem_emulator)
  return()
endif()

# One translation unit, because GoogleTest's header costs more to compile than the tests do.
add_executable(emulator_test)
anyshmem_hip_sources(emulator_test cpu emulator_test.cpp)
target_link_libraries(emulator_test PRIVATE anyshmem_emulator anyshmem_bootstrap anyshmem_config
                      GTest::gtest_main)

foreach(lanes 32 64)
  add_test(NAME emulator.wave${lanes} COMMAND emulator_test)
  set_tests_properties(emulator.wave${lanes} PROPERTIES
                       TIMEOUT 120 ENVIRONMENT ANYSHMEM_WAVE_SIZE=${lanes})
endforeach()

anyshmem_add_program(choice-test cpu NO_REWRITE choice_test.cpp)
target_link_libraries(choice-test-cpu PRIVATE GTest::gtest_main)
target_compile_options(choice-test-cpu PRIVATE -O0)
add_test(NAME emulator.choice COMMAND anyshmem-run -n 2 $<TARGET_FILE:choice-test-cpu>)
set_tests_properties(emulator.choice PROPERTIES TIMEOUT 120)
