if(NOT TARGET anyshmem_emulator)
  return()
endif()

# One translation unit, because GoogleTest's header costs more to compile than the tests do.
add_executable(emulator_test)
anyshmem_hip_sources(emulator_test cpu emulator_test.cpp)
target_link_libraries(emulator_test PRIVATE anyshmem_emulator anyshmem_bootstrap anyshmem_settings
                      GTest::gtest_main)

foreach(lanes 32 64)
  add_test(NAME emulator.wave${lanes} COMMAND emulator_test)
  set_tests_properties(emulator.wave${lanes} PROPERTIES
                       TIMEOUT 120 ENVIRONMENT ANYSHMEM_WAVE_SIZE=${lanes})
endforeach()
