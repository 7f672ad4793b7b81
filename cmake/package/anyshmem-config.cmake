# find_package(anyshmem [COMPONENTS cpu cuda hip]) gives
#   anyshmem::<device>        for each installed device whose compiler is on this machine
#   ANYSHMEM_DEVICES          those devices
#   ANYSHMEM_DEFAULT_DEVICE   that of the GPU that is present, else cpu
#   anyshmem::run, ::c++, ::cc, ::info
#   anyshmem_hip_sources() and anyshmem_add_program()
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(anyshmem_FOUND FALSE)
  set(anyshmem_NOT_FOUND_MESSAGE "anyshmem needs CMake 3.25 or later")
  return()
endif()
cmake_policy(VERSION 3.25)

include(${CMAKE_CURRENT_LIST_DIR}/anyshmem-commands.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/anyshmem-toolchains.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/anyshmem-functions.cmake)

set(ANYSHMEM_DEVICES "")
foreach(_anyshmem_device cpu cuda hip)
  if(NOT EXISTS ${CMAKE_CURRENT_LIST_DIR}/anyshmem-${_anyshmem_device}.cmake)
    continue()
  endif()
  if(NOT _anyshmem_device STREQUAL "cpu")
    anyshmem_find_toolchain(${_anyshmem_device})
    if(NOT TARGET anyshmem::${_anyshmem_device}_runtime)
      continue()
    endif()
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/anyshmem-${_anyshmem_device}.cmake)
  list(APPEND ANYSHMEM_DEVICES ${_anyshmem_device})
endforeach()
anyshmem_choose_default_device()

foreach(_anyshmem_device ${anyshmem_FIND_COMPONENTS})
  if(_anyshmem_device IN_LIST ANYSHMEM_DEVICES)
    set(anyshmem_${_anyshmem_device}_FOUND TRUE)
  elseif(anyshmem_FIND_REQUIRED_${_anyshmem_device})
    set(anyshmem_FOUND FALSE)
    set(anyshmem_NOT_FOUND_MESSAGE
        "The device '${_anyshmem_device}' is not installed, or its compiler was not found")
  endif()
endforeach()
