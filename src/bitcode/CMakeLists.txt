# The device library, as LLVM bitcode. It needs clang, but no vendor's toolkit.
set(ANYSHMEM_BITCODE auto CACHE STRING
    "Device libraries to build, such as cuda;gfx942. auto: those of the devices. Empty: none")

set(architectures ${ANYSHMEM_BITCODE})
if(ANYSHMEM_BITCODE STREQUAL "auto")
  set(architectures "")
  if(cuda IN_LIST ANYSHMEM_DEVICES)
    list(APPEND architectures cuda)
  endif()
  if(hip IN_LIST ANYSHMEM_DEVICES)
    set(gpus ${ANYSHMEM_HIP_ARCH})
    if(NOT gpus OR gpus STREQUAL "native")
      set(gpus ${ANYSHMEM_HIP_PRESENT})
    endif()
    if(NOT gpus)
      set(gpus gfx90a)
    endif()
    list(TRANSFORM gpus REPLACE ":.*" "")  # Bitcode does not depend on features such as xnack.
    list(APPEND architectures ${gpus})
    list(REMOVE_DUPLICATES architectures)
  endif()
endif()
if(NOT architectures)
  return()
endif()

# LLVM reads the bitcode of older versions but not of newer ones, so an old clang serves best.
find_program(ANYSHMEM_BITCODE_COMPILER
             NAMES clang++-19 clang++-18 clang++-20 clang++-17 amdclang++ clang++-21 clang++
             PATHS $ENV{ROCM_PATH} /opt/rocm PATH_SUFFIXES bin DOC "The clang that makes bitcode")

# The passes are left to whoever links the library: that keeps each function small until it is
# called, and the build to a second or two.
set(common_flags -std=c++17 --cuda-device-only -nogpuinc -nogpulib -fuse-cuid=none -emit-llvm -O2
                 -Xclang -disable-llvm-passes -DANYSHMEM_DETAIL_BITCODE
                 -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include)

function(anyshmem_add_bitcode name)
  set(file ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name}.bc)
  set(steps -c -o ${file})
  if(architecture STREQUAL "cuda")
    set(steps -S -o ${name}.ll
        COMMAND sed -E -i -f ${CMAKE_CURRENT_SOURCE_DIR}/nvidia.sed ${name}.ll
        COMMAND ${ANYSHMEM_BITCODE_COMPILER} -cc1 -triple nvptx64-nvidia-cuda -emit-llvm-bc
                -disable-llvm-passes ${name}.ll -o ${file})
  endif()
  add_custom_command(OUTPUT ${file}
                     COMMAND ${ANYSHMEM_BITCODE_COMPILER} ${ARGN} -Wall -Wextra -MD -MF ${name}.d
                             -MT ${file} ${CMAKE_CURRENT_SOURCE_DIR}/library.hip ${steps}
                     DEPENDS library.hip nvidia.sed DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
  install(FILES ${file} TYPE LIB)
  set(files ${files} ${file} PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(files "")
set(built "")
foreach(architecture ${architectures})
  if(architecture STREQUAL "cuda")
    # One library serves every NVIDIA GPU. The path keeps clang from judging an installed toolkit.
    set(name libanyshmem_device_cuda)
    set(flags -x cuda --offload-arch=sm_70 --cuda-feature=+ptx63 -D__CUDACC__
              --cuda-path=${CMAKE_CURRENT_BINARY_DIR} ${common_flags})
  else()
    # Whoever links the library chooses the version of the code object.
    set(name librocshmem_device_${architecture})
    set(flags -x hip --offload-arch=${architecture} -Xclang -mcode-object-version=none
              ${common_flags})
  endif()

  set(failed ON)
  if(ANYSHMEM_BITCODE_COMPILER)
    execute_process(COMMAND ${ANYSHMEM_BITCODE_COMPILER} ${flags} -c -o ${name}.probe
                            ${CMAKE_CURRENT_SOURCE_DIR}/hip/hip_runtime.h
                    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  endif()
  if(failed)
    set(severity STATUS)
    if(ANYSHMEM_REQUIRE_ALL OR NOT ANYSHMEM_BITCODE STREQUAL "auto")
      set(severity SEND_ERROR)
    endif()
    message(${severity} "anyshmem: no clang here makes bitcode for ${architecture}, so there is no "
                        "device library for Triton; ANYSHMEM_BITCODE_COMPILER names one")
    continue()
  endif()
  anyshmem_add_bitcode(${name} ${flags})
  anyshmem_add_bitcode(libanyshmem_checked_${architecture} ${flags} -DANYSHMEM_CHECK)
  list(APPEND built ${architecture})
endforeach()

if(built)
  message(STATUS "anyshmem: device libraries: ${built}")
  add_custom_target(bitcode ALL DEPENDS ${files})
  set_property(TARGET bitcode PROPERTY ANYSHMEM_FILES ${files})
endif()
