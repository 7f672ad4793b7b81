# find_package(rocshmem) gives roc::rocshmem: anyshmem for ANYSHMEM_DEFAULT_DEVICE.
#
# A project written for rocSHMEM expects its C++ compiler to be hipcc. So that it needs no edit, the
# C++ sources of every target that uses roc::rocshmem are compiled as HIP.
if(TARGET roc::rocshmem)
  return()
endif()
include(CMakeFindDependencyMacro)
find_dependency(anyshmem CONFIG PATHS ${CMAKE_CURRENT_LIST_DIR}/../anyshmem NO_DEFAULT_PATH GLOBAL)
cmake_policy(VERSION 3.25)

add_library(roc::rocshmem INTERFACE IMPORTED GLOBAL)
target_link_libraries(roc::rocshmem INTERFACE anyshmem::${ANYSHMEM_DEFAULT_DEVICE})
_anyshmem_adopt_users(roc::rocshmem ${ANYSHMEM_DEFAULT_DEVICE})
