find_program(ANYSHMEM_FUZZ_COMPILER clang++ DOC "A clang++ that has libFuzzer")
set(ANYSHMEM_FUZZ_SECONDS 5 CACHE STRING "How long ctest runs each fuzzer")

# The fuzzers bring their own sanitizers, so a sanitizer build would only repeat them.
if(ANYSHMEM_FUZZ_COMPILER AND NOT ANYSHMEM_SANITIZE AND NOT DEFINED ANYSHMEM_FUZZ)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe)
  file(WRITE ${probe}.cpp
       "extern \"C\" int LLVMFuzzerTestOneInput(const char*, unsigned long) { return 0; }\n")
  execute_process(COMMAND ${ANYSHMEM_FUZZ_COMPILER} -fsanitize=fuzzer,address ${probe}.cpp -o ${probe}
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(ANYSHMEM_FUZZ ON CACHE BOOL "Build the fuzzers and run them as tests")
  endif()
endif()
if(NOT ANYSHMEM_FUZZ AND NOT ANYSHMEM_SANITIZE)
  anyshmem_tests_lack("clang++ with libFuzzer")
endif()

# anyshmem_add_fuzzer(<name> SOURCES <files>... [DICTIONARY <file>])
#
# Builds the target <name>_fuzzer with clang++, whatever compiles the rest, and adds the test
# fuzz.<name>. The sources include the code under test.
function(anyshmem_add_fuzzer name)
  if(NOT ANYSHMEM_FUZZ)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DICTIONARY SOURCES)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/fuzz_${name})
  set(flags -std=c++20 -O0 -gline-tables-only -fsanitize=fuzzer,address,undefined
            -fno-sanitize-recover=all)
  set(objects)
  foreach(source ${arg_SOURCES})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    list(LENGTH objects index)
    set(object ${program}_${index}_${stem}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${ANYSHMEM_FUZZ_COMPILER} ${flags}
              -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} DEPFILE ${object}.d VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  add_custom_command(OUTPUT ${program}
    COMMAND ${ANYSHMEM_FUZZ_COMPILER} ${flags} ${objects} -o ${program}
    DEPENDS ${objects} VERBATIM)
  add_custom_target(${name}_fuzzer ALL DEPENDS ${program})

  set(options -seed=1 -print_funcs=0 -len_control=0 -max_len=400
              -max_total_time=${ANYSHMEM_FUZZ_SECONDS})
  if(arg_DICTIONARY)
    cmake_path(ABSOLUTE_PATH arg_DICTIONARY)
    list(APPEND options -dict=${arg_DICTIONARY})
  endif()
  # With randomized addresses, the sanitizers of older clangs crash at start on newer kernels.
  execute_process(COMMAND setarch -R true RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(program setarch -R ${program})
  endif()
  add_test(NAME fuzz.${name} COMMAND ${program} ${options})
  math(EXPR timeout "${ANYSHMEM_FUZZ_SECONDS} + 60")
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT ${timeout})
endfunction()

set(src ${PROJECT_SOURCE_DIR}/src)
set(settings ${src}/config/settings.cpp ${src}/config/table.cpp ${src}/config/nvshmem_table.cpp
             ${src}/config/values.cpp)
anyshmem_add_fuzzer(settings DICTIONARY settings.dict SOURCES settings_fuzzer.cpp ${settings})
anyshmem_add_fuzzer(bootstrap SOURCES bootstrap_fuzzer.cpp ${src}/bootstrap/address.cpp
  ${src}/config/launch.cpp ${src}/bootstrap/wire.cpp ${settings})
