# anyshmem_find_toolchain(cuda|hip)
#
# Looks for a GPU vendor's compiler and runtime. If both are there, it sets ANYSHMEM_<device>_COMPILER
# and defines the target anyshmem::<device>_runtime.
include_guard(GLOBAL)

set(ANYSHMEM_CUDA_ARCH "" CACHE STRING
    "NVIDIA architectures, such as sm_80;sm_90. Default: this machine's GPU, else sm_90")
set(ANYSHMEM_HIP_ARCH "" CACHE STRING
    "AMD architectures, such as gfx90a;gfx942. Default: this machine's GPU, else gfx90a")

function(anyshmem_find_toolchain device)
  if(TARGET anyshmem::${device}_runtime)
    return()
  endif()
  if(device STREQUAL "cuda")
    find_package(CUDAToolkit 12.5 QUIET)
    if(NOT CUDAToolkit_FOUND)  # One that is too old has still left its paths in the cache.
      return()
    endif()
    set(compiler ${CUDAToolkit_NVCC_EXECUTABLE})
    set(headers ${CUDAToolkit_INCLUDE_DIRS})
    # Static, as nvcc links it: programs and the library then need only the driver at run time.
    find_library(ANYSHMEM_CUDA_RUNTIME cudart_static HINTS ${CUDAToolkit_LIBRARY_DIR})
    set(runtime ${ANYSHMEM_CUDA_RUNTIME})
    set(system_libraries ${CMAKE_DL_LIBS} rt pthread)
    set(definitions "")
  else()
    set(hints HINTS ENV ROCM_PATH ENV HIP_PATH PATHS /opt/rocm)
    find_program(ANYSHMEM_HIPCC hipcc ${hints} PATH_SUFFIXES bin)
    find_library(ANYSHMEM_HIP_RUNTIME amdhip64 ${hints} PATH_SUFFIXES lib)
    find_path(ANYSHMEM_HIP_HEADERS hip/hip_version.h ${hints} PATH_SUFFIXES include)
    set(compiler ${ANYSHMEM_HIPCC})
    set(headers ${ANYSHMEM_HIP_HEADERS})
    set(runtime ${ANYSHMEM_HIP_RUNTIME})
    set(system_libraries "")
    set(definitions __HIP_PLATFORM_AMD__)
  endif()
  if(NOT compiler OR NOT headers OR NOT runtime)
    return()
  endif()

  set(ANYSHMEM_${device}_COMPILER ${compiler} CACHE INTERNAL "")
  set(target anyshmem::${device}_runtime)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${headers})
  target_compile_definitions(${target} INTERFACE ${definitions})
  target_link_libraries(${target} INTERFACE ${runtime} ${system_libraries})
endfunction()

# Sets ANYSHMEM_DEFAULT_DEVICE, unless the user has: the one of ANYSHMEM_DEVICES whose GPU is present,
# else cpu, else the first.
function(anyshmem_choose_default_device)
  set(preferred cpu ${ANYSHMEM_DEVICES})
  if(EXISTS /dev/kfd)
    list(PREPEND preferred hip)
  endif()
  if(EXISTS /dev/nvidiactl)
    list(PREPEND preferred cuda)
  endif()
  foreach(device ${preferred})
    if(device IN_LIST ANYSHMEM_DEVICES)
      set(ANYSHMEM_DEFAULT_DEVICE ${device} CACHE STRING "The device of roc::rocshmem")
      return()
    endif()
  endforeach()
endfunction()
