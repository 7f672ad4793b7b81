cmake_minimum_required(VERSION 3.25)
file(STRINGS include/anyshmem/version.h version REGEX "^#define ANYSHMEM_VERSION_")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/anyshmem/version.h)
project(anyshmem VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "One-sided communication from GPU kernels and the host")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  option(BUILD_TESTING "Build the tests and examples" ON)
else()
  set(BUILD_TESTING OFF)  # Hides the enclosing project's choice from this folder only.
endif()
option(ANYSHMEM_EXAMPLES "Build the examples even without the tests" OFF)
option(ANYSHMEM_WERROR "Treat warnings as errors" OFF)
set(ANYSHMEM_LEAVE_OUT "" CACHE STRING "Targets that are built only when they are named")
set(ANYSHMEM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${ANYSHMEM_WERROR}>:-Werror>)
if(ANYSHMEM_SANITIZE)
  add_compile_options(-fsanitize=${ANYSHMEM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ANYSHMEM_SANITIZE})
  # GCC warns of every fence that its thread sanitizer does not model.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

if((ANYSHMEM_PYTHON OR SKBUILD) AND NOT ANYSHMEM_SANITIZE)
  # A process holds one libstdc++.so, the first that is asked for, and a package that is imported
  # after ours may need a newer one than the system's. So ours asks for none.
  add_link_options("$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>:-static-libstdc++>"
                   "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>:-static-libstdc++;LINKER:--exclude-libs=ALL>")
endif()

include(cmake/layout.cmake)
include(cmake/devices.cmake)
include(cmake/anyshmem-functions.cmake)
find_package(Threads REQUIRED)

# What every part of the library is compiled with.
add_library(anyshmem_internal INTERFACE)
target_include_directories(anyshmem_internal INTERFACE include src)
target_link_libraries(anyshmem_internal INTERFACE Threads::Threads)

if(BUILD_TESTING)
  enable_testing()
  # What the tests labelled "sanitize" need. The sanitizer presets build nothing else.
  add_custom_target(sanitize_tests)
endif()

# Each part is a folder with a CMakeLists.txt of its own.
set(parts tools/rewrite tools src python)
if(BUILD_TESTING OR ANYSHMEM_EXAMPLES)
  list(APPEND parts examples)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  list(APPEND parts bench)
endif()
add_subdirectory(include/anyshmem/detail headers)  # The build's include/ is a link to the source.
foreach(part ${parts})
  add_subdirectory(${part})
endforeach()
include(cmake/libraries.cmake)
include(cmake/install.cmake)
include(cmake/third-party.cmake)
include(cmake/homes.cmake)
include(cmake/deep-ep-home.cmake)

if(BUILD_TESTING)
  include(cmake/suites.cmake)
endif()

foreach(target ${ANYSHMEM_LEAVE_OUT})
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()
