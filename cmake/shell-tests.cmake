# Adds a test <suite>.<case> for each function test_<case> of a script that uses tests/tools/cases.sh.
# The script is told which cases were found here, and fails if it defines any other.
function(anyshmem_add_shell_tests suite script)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ONLY;SKIP" "ENVIRONMENT;PROPERTIES")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} cases REGEX "^test_[a-z0-9_]+\\(\\) {$")
  list(TRANSFORM cases REPLACE "^test_([a-z0-9_]+).*" "\\1")
  list(JOIN cases " " known)
  list(APPEND arg_ENVIRONMENT "KNOWN_CASES=${known}")
  if(arg_ONLY)
    list(FILTER cases INCLUDE REGEX "${arg_ONLY}")
  endif()
  if(arg_SKIP)
    list(FILTER cases EXCLUDE REGEX "${arg_SKIP}")
  endif()
  if(NOT cases)
    message(SEND_ERROR "${script} has no case for the suite ${suite}")
  endif()
  foreach(case ${cases})
    add_test(NAME ${suite}.${case} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${case})
    set_tests_properties(${suite}.${case} PROPERTIES
      ENVIRONMENT "${arg_ENVIRONMENT}"
      ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
      TIMEOUT 120 ${arg_PROPERTIES})
  endforeach()
endfunction()
