# Chooses the devices, and gives each an interface target anyshmem_device_<device> that holds what
# code for that device needs: its macro, <hip/hip_runtime.h> and the vendor's runtime.
include(${CMAKE_CURRENT_LIST_DIR}/anyshmem-toolchains.cmake)

# HIP programs count on a kernel without __launch_bounds__ being able to run with 1024 threads.
set(ANYSHMEM_LAUNCH_BOUNDS -Xptxas=--maxntid=1024,--minnctapersm=1)
# A kernel cannot call a function of another file that has more registers than itself. The tightest
# launch bounds leave a thread 32. ptxas warns of this option unless the code is relocatable.
set(ANYSHMEM_FUNCTION_BOUNDS -Xptxas=--device-function-maxrregcount=32)
# On the cpu device, a frame of any size then meets the guard below its thread's stack.
set(ANYSHMEM_STACK_PROBES -fstack-clash-protection)

if(NOT DEFINED ANYSHMEM_DEVICES)
  set(found "")
  find_library(ANYSHMEM_BOOST_CONTEXT NAMES libboost_context.a boost_context)
  if(ANYSHMEM_BOOST_CONTEXT)
    list(APPEND found cpu)
  else()
    message(STATUS "anyshmem: no Boost.Context (libboost-context-dev), so no cpu device")
  endif()
  foreach(device cuda hip)
    anyshmem_find_toolchain(${device})
    if(TARGET anyshmem::${device}_runtime)
      list(APPEND found ${device})
    endif()
  endforeach()
  if(NOT found)
    message(FATAL_ERROR "No device can be built: install Boost.Context, nvcc or hipcc")
  endif()
endif()
set(ANYSHMEM_DEVICES "${found}" CACHE STRING "Devices to build for: any of cpu, cuda and hip")
message(STATUS "anyshmem: devices: ${ANYSHMEM_DEVICES}")

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT device MATCHES "^(cpu|cuda|hip)$")
    message(FATAL_ERROR "ANYSHMEM_DEVICES names '${device}'; give any of cpu, cuda and hip, "
                        "separated by semicolons")
  endif()
  set(target anyshmem_device_${device})
  add_library(${target} INTERFACE)
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  if(device STREQUAL "hip")
    # Searched last, so it only supplies headers that an old HIP lacks.
    target_compile_options(${target} INTERFACE
                           $<BUILD_INTERFACE:-idirafter${PROJECT_SOURCE_DIR}/include/compat>)
  else()
    target_include_directories(${target} INTERFACE
                               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/compat>)
  endif()
  if(device STREQUAL "cpu")
    target_compile_options(${target} INTERFACE $<$<COMPILE_LANGUAGE:CXX>:${ANYSHMEM_STACK_PROBES}>)
  elseif(device STREQUAL "cuda")
    string(REPLACE , $<COMMA> bounds ${ANYSHMEM_LAUNCH_BOUNDS})
    set(nvcc $<COMPILE_LANG_AND_ID:CUDA,NVIDIA>)
    set(separable $<BOOL:$<TARGET_PROPERTY:CUDA_SEPARABLE_COMPILATION>>)
    target_compile_options(${target} INTERFACE $<${nvcc}:${bounds}>
                           $<$<AND:${nvcc},${separable}>:${ANYSHMEM_FUNCTION_BOUNDS}>)
  endif()
  if(NOT device STREQUAL "cpu")
    anyshmem_find_toolchain(${device})
    if(NOT TARGET anyshmem::${device}_runtime)
      message(FATAL_ERROR "ANYSHMEM_DEVICES names ${device}, but its compiler or runtime was not "
                          "found; put hipcc, or the nvcc of CUDA 12.5 or later, on PATH")
    endif()
    string(TOUPPER ${device} upper)
    target_compile_definitions(${target} INTERFACE ANYSHMEM_DEVICE_${upper})
    target_link_libraries(${target} INTERFACE anyshmem::${device}_runtime)
  endif()
endforeach()
anyshmem_choose_default_device()
