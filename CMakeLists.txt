cmake_minimum_required(VERSION 3.25)
project(anyshmem VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall> $<$<COMPILE_LANGUAGE:CXX>:-Wextra>)

set(ANYSHMEM_DEVICES cpu CACHE STRING "Devices to build for: any of cpu, cuda and hip")
include(CTest)
find_package(Threads REQUIRED)

# What every part of the library is compiled with.
add_library(anyshmem_internal INTERFACE)
target_include_directories(anyshmem_internal INTERFACE include src)
target_link_libraries(anyshmem_internal INTERFACE Threads::Threads)

if(BUILD_TESTING)
  find_package(GTest REQUIRED)
endif()

# Each part is a folder with a CMakeLists.txt of its own.
foreach(part src/settings src/bootstrap src/transport src/proxy src/platform/cpu/emulator src
             tools/rewrite tools examples bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
if(BUILD_TESTING)
  file(GLOB suites CONFIGURE_DEPENDS tests/*/CMakeLists.txt)
  foreach(suite ${suites})
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endif()
