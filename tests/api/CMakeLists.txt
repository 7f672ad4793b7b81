# Behaviour tests of the public interface: one source for every device, run over a matrix of PE
# counts and paths. See matrix.cmake.
set(ANYSHMEM_GTEST_SOURCE "" CACHE PATH "GoogleTest's source, for a machine that has no build of it")
option(ANYSHMEM_UNITY_TESTS "Compile the interface's tests as one unit, which takes less time" ON)

if(ANYSHMEM_GTEST_SOURCE)
  cmake_path(ABSOLUTE_PATH ANYSHMEM_GTEST_SOURCE BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE gtest_source)
  set(gtest anyshmem_gtest)
  add_library(${gtest} STATIC ${gtest_source}/googletest/src/gtest-all.cc)
  target_include_directories(${gtest} SYSTEM PUBLIC ${gtest_source}/googletest/include
                                      PRIVATE ${gtest_source}/googletest)
  target_compile_options(${gtest} PRIVATE -O0)
elseif(GTest_FOUND)
  set(gtest GTest::gtest)
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_command(OUTPUT every_name.cpp
                   COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/every_name.py
                           every_name.cpp
                   DEPENDS every_name.py)
add_custom_target(api-names-source DEPENDS every_name.cpp)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp collective_model.cpp ../support/*.cpp)
# The interpreter stays a unit of its own: the tests then span several, and it rarely recompiles.
list(FILTER sources EXCLUDE REGEX "/step\\.cpp$")
if(ANYSHMEM_UNITY_TESTS)
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" unit ${sources})
  set(sources ${CMAKE_CURRENT_BINARY_DIR}/all_tests.cpp)
  file(CONFIGURE OUTPUT ${sources} CONTENT "${unit}")
endif()

include(matrix.cmake)

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT TARGET anyshmem_${device})
    continue()
  endif()

  # That this compiles and links is the test.
  anyshmem_add_program(api-names ${device} NO_REWRITE ${CMAKE_CURRENT_BINARY_DIR}/every_name.cpp)
  add_dependencies(api-names-${device} api-names-source)
  set_target_properties(api-names-${device} PROPERTIES CXX_STANDARD 17 ANYSHMEM_FULL_BUILD ON)
  target_compile_options(api-names-${device} PRIVATE -Werror -O0)
  if(device STREQUAL cpu)
    anyshmem_add_program(api-names-as-rocshmem cpu NO_REWRITE ${CMAKE_CURRENT_BINARY_DIR}/every_name.cpp)
    add_dependencies(api-names-as-rocshmem-cpu api-names-source)
    target_compile_options(api-names-as-rocshmem-cpu PRIVATE -Werror -O0 -DANYSHMEM_AS_ROCSHMEM)
  endif()

  if(NOT gtest)
    continue()
  endif()
  set(plugin api-plugin-${device})
  add_library(${plugin} MODULE)
  anyshmem_hip_sources(${plugin} ${device} NO_REWRITE loaded_later.cpp)
  target_link_libraries(${plugin} PRIVATE anyshmem_${device})

  set(tests api-tests-${device})
  anyshmem_add_program(api-tests ${device} NO_REWRITE ${sources} ../support/step.cpp
                       as_rocshmem.cpp own_stream.cpp unaware.cpp)
  add_dependencies(${tests} ${plugin} anyshmem-run)
  target_include_directories(${tests} PRIVATE ..)
  target_link_libraries(${tests} PRIVATE ${gtest} ${CMAKE_DL_LIBS})
  target_compile_definitions(${tests} PRIVATE ANYSHMEM_TEST_PLUGIN="$<TARGET_FILE:${plugin}>")
  # As C++20, GoogleTest's header crashes the HIP front end of clang 15.
  set_target_properties(${tests} PROPERTIES CXX_STANDARD 17)
  # To save compile time. nvcc optimizes kernels whatever the level.
  target_compile_options(${tests} PRIVATE -O$<IF:$<STREQUAL:${device},cuda>,0,1>
                                          -Wno-missing-field-initializers)

  if(NOT device STREQUAL cpu)
    set(module ${CMAKE_CURRENT_BINARY_DIR}/loaded_later.${device})
    if(device STREQUAL cuda)
      list(TRANSFORM ANYSHMEM_CUDA_ARCH PREPEND --gpu= OUTPUT_VARIABLE architectures)
      list(POP_BACK architectures architecture)  # A cubin has only one.
      set(flags ${architecture} -cubin)
    else()
      list(TRANSFORM ANYSHMEM_HIP_ARCH PREPEND --gpu= OUTPUT_VARIABLE flags)
      list(APPEND flags --cuda-device-only -c)
    endif()
    add_custom_command(OUTPUT ${module}
                       COMMAND anyshmem-c++ --device=${device}
                               --compiler=${ANYSHMEM_${device}_COMPILER} ${flags} -o ${module}
                               ${CMAKE_CURRENT_SOURCE_DIR}/loaded_later.cpp
                       DEPENDS loaded_later.cpp anyshmem-c++ ${plugin})
    target_sources(${tests} PRIVATE ${module})
    target_compile_definitions(${tests} PRIVATE ANYSHMEM_TEST_MODULE="${module}")

    anyshmem_add_program(full-share ${device} NO_REWRITE full_share.cpp)
  endif()

  add_api_matrix(${device})
  if(device STREQUAL cuda)
    foreach(pes 2 4)
      anyshmem_add_job_test(api-full-share-${pes} cuda ${pes} full-share)
    endforeach()
  endif()
  if(device STREQUAL cpu)
    add_dependencies(sanitize_tests ${tests})
    if(ANYSHMEM_SANITIZE MATCHES address)
      # Instrumenting GoogleTest's macros would triple the time to compile, and check nothing of ours.
      set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
    endif()
  endif()
endforeach()
