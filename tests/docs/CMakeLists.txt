anyshmem_find_test_program(ANYSHMEM_PYTHON3 python3)
if(ANYSHMEM_SANITIZE OR NOT ANYSHMEM_PYTHON3)
  return()
endif()
add_test(NAME docs.pages
         COMMAND ${ANYSHMEM_PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py ${PROJECT_SOURCE_DIR})
add_test(NAME docs.function_index
         COMMAND ${ANYSHMEM_PYTHON3} ${PROJECT_SOURCE_DIR}/scripts/function_index.py --check
                 --compiler ${CMAKE_CXX_COMPILER})
set_tests_properties(docs.pages docs.function_index PROPERTIES TIMEOUT 60)

# Programs are built from the page itself, for the device that the reader would get.
if(NOT TARGET anyshmem_${ANYSHMEM_DEFAULT_DEVICE})
  return()
endif()
function(add_page_test name page)
  set(test docs.${name}.${ANYSHMEM_DEFAULT_DEVICE})
  add_test(NAME ${test} COMMAND ${ANYSHMEM_PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/run_page.py
                                ${PROJECT_SOURCE_DIR}/${page})
  set_tests_properties(${test} PROPERTIES
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 180)
  if(NOT ANYSHMEM_DEFAULT_DEVICE STREQUAL "cpu")
    set_tests_properties(${test} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  endif()
endfunction()
add_page_test(readme README.md)
add_page_test(nvshmem docs/nvshmem.md)
add_page_test(tutorial docs/tutorial.md)
