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

function(_anyshmem_adopt_targets device)
  _anyshmem_targets_using(targets roc::rocshmem INTERFACE_LINK_LIBRARIES)
  foreach(target ${targets})
    get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.(cpp|cc|cxx|cu|hip)$")
    list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
    anyshmem_hip_sources(${target} ${device} ${sources})
  endforeach()
endfunction()

if(NOT CMAKE_CXX_COMPILER MATCHES "(hipcc|anyshmem-c\\+\\+)$")
  # The targets exist only once the whole project has been read.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                 CALL _anyshmem_adopt_targets ${ANYSHMEM_DEFAULT_DEVICE})")
endif()
