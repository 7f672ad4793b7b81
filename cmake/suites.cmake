# Adds each folder of tests/. Two rules hold for a suite that does not handle the case itself.
file(GLOB suites CONFIGURE_DEPENDS tests/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  file(READ ${suite} text)

  # It is left out if it needs GoogleTest and there is none.
  if(NOT GTest_FOUND AND text MATCHES "GTest::" AND NOT text MATCHES "GTest_FOUND|TARGET GTest::")
    continue()
  endif()
  add_subdirectory(${folder})

  # If it uses the label "sanitize", the sanitizer presets build all of it.
  if(text MATCHES "[ ;\"]sanitize[ ;\")\n]" AND NOT text MATCHES "sanitize_tests")
    get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
    add_dependencies(sanitize_tests anyshmem-run ${targets})
  endif()
endforeach()
