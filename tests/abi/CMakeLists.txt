# The binary interface: its number, and the refusal of code that was built for another.
include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

if(TARGET anyshmem_cpu AND NOT ANYSHMEM_SANITIZE)
  anyshmem_add_shell_tests(abi cases.sh ENVIRONMENT SOURCE=${PROJECT_SOURCE_DIR}
                           VERSION=${PROJECT_VERSION} CXX=${CMAKE_CXX_COMPILER})
endif()
