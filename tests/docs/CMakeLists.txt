# The tutorial's programs are built from the page itself, for the device that the reader would get.
find_program(ANYSHMEM_PYTHON3 python3)
if(ANYSHMEM_SANITIZE OR NOT ANYSHMEM_PYTHON3 OR NOT TARGET anyshmem_${ANYSHMEM_DEFAULT_DEVICE})
  return()
endif()
add_test(NAME docs.tutorial.${ANYSHMEM_DEFAULT_DEVICE}
         COMMAND ${ANYSHMEM_PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/run_page.py
                 ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
set_tests_properties(docs.tutorial.${ANYSHMEM_DEFAULT_DEVICE} PROPERTIES
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 180)
if(NOT ANYSHMEM_DEFAULT_DEVICE STREQUAL "cpu")
  set_tests_properties(docs.tutorial.${ANYSHMEM_DEFAULT_DEVICE} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
endif()
