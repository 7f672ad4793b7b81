# Adds each folder of tests/. A suite says for itself what it needs, and makes sanitize_tests depend
# on the programs of its tests that are labelled "sanitize".
option(ANYSHMEM_REQUIRE_ALL "Fail instead of leaving out tests that need something absent" OFF)

# anyshmem_tests_lack(<what>): reports that some tests are left out for want of it.
function(anyshmem_tests_lack what)
  if(ANYSHMEM_REQUIRE_ALL)
    message(SEND_ERROR "ANYSHMEM_REQUIRE_ALL is on, and some tests need ${what}")
  else()
    message(STATUS "anyshmem: the tests that need ${what} are left out")
  endif()
endfunction()

# anyshmem_find_test_program(<variable> <name>): find_program, for one that some tests need.
function(anyshmem_find_test_program variable name)
  find_program(${variable} ${name})
  if(NOT ${variable})
    anyshmem_tests_lack(${name})
  endif()
endfunction()

# Leaves out the rest of the calling suite if there is no GoogleTest.
macro(anyshmem_suite_needs_gtest)
  if(NOT GTest_FOUND)
    return()
  endif()
endmacro()

find_package(GTest)
if(NOT GTest_FOUND)
  anyshmem_tests_lack(GoogleTest)
endif()
foreach(mpi openmpi mpich)
  if(NOT TARGET anyshmem_mpi_${mpi})
    anyshmem_tests_lack("the MPI plug-in ${mpi}")
  endif()
endforeach()
if(NOT TARGET anyshmem_ucx)
  anyshmem_tests_lack("the UCX plug-in")
endif()

add_dependencies(sanitize_tests anyshmem-run)
file(GLOB suites CONFIGURE_DEPENDS tests/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/compile-only.cmake)
