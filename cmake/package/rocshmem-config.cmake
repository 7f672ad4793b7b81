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

# Sets `result` if the libraries, or those that they pass on, include roc::rocshmem.
function(_anyshmem_uses_rocshmem result libraries)
  set(seen "")
  while(NOT libraries STREQUAL "")
    list(POP_FRONT libraries library)
    if(TARGET "${library}" AND NOT library IN_LIST seen)
      list(APPEND seen ${library})
      get_property(more TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND libraries ${more})
    endif()
  endwhile()
  if("roc::rocshmem" IN_LIST seen)
    set(${result} TRUE PARENT_SCOPE)
  else()
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(_anyshmem_adopt_targets folder device)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_property(libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
    _anyshmem_uses_rocshmem(uses "${libraries}")
    if(uses)
      get_property(sources TARGET ${target} PROPERTY SOURCES)
      list(FILTER sources INCLUDE REGEX "\\.(cpp|cc|cxx|cu|hip)$")
      list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
      anyshmem_hip_sources(${target} ${device} ${sources})
    endif()
  endforeach()
  get_property(folders DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(below ${folders})
    _anyshmem_adopt_targets(${below} ${device})
  endforeach()
endfunction()

if(NOT CMAKE_CXX_COMPILER MATCHES "(hipcc|anyshmem-c\\+\\+)$")
  # The targets exist only once the whole project has been read.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                 CALL _anyshmem_adopt_targets [[${CMAKE_SOURCE_DIR}]] ${ANYSHMEM_DEFAULT_DEVICE})")
endif()
