# The home of NVSHMEM's clients. Without NVIDIA's GPUs it stands in for the CUDA toolkit too, so that
# CUDA_HOME can name it. homes.cmake has the functions that this file calls.

# Gives each header in `folder` of the source tree the same name at the top of the home's headers.
# `to_folder` leads from the home to where that folder will be.
function(anyshmem_home_top_headers folder to_folder)
  set(folder ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  list(FILTER headers EXCLUDE REGEX "^detail/")
  foreach(header ${headers})
    string(REGEX REPLACE "[^/]+" .. up ${header})
    anyshmem_home_file(include/${header}
      "#include <hip/anyshmem_device.h>\n#include \"${up}/${to_folder}/${header}\"\n")
  endforeach()
endfunction()

# Turns around the table that spells HIP's names in CUDA's. The first definition of a name wins, so
# the table is read from its end.
function(anyshmem_home_cuda_names)
  set(table ${PROJECT_SOURCE_DIR}/include/compat/cuda/names.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(READ ${table} text)
  string(REPLACE "\\\n" "" text "${text}")
  set(entry "#define (hip[A-Za-z0-9_]+) +(cuda[A-Za-z0-9_]+)")
  string(REGEX MATCHALL "${entry}" entries "${text}")
  list(REVERSE entries)
  list(TRANSFORM entries REPLACE "${entry}" "#ifndef \\2\n#define \\2 \\1\n#endif\n")
  list(JOIN entries "" text)
  anyshmem_home_file(include/anyshmem/cuda_names.h "// CUDA's names in HIP's.\n${text}")
endfunction()

# A program that includes one of these learns why it cannot, and not just that a file is missing.
function(anyshmem_home_refusals library)
  foreach(header ${ARGN})
    anyshmem_home_file(include/${header}
      "#error \"${library} works only on NVIDIA GPUs, and this build is for the ${device} device\"\n")
  endforeach()
endfunction()

function(anyshmem_home_cuda_toolkit)
  anyshmem_home_top_headers(include/compat/as_cuda ${to_compat}/as_cuda)
  anyshmem_home_cuda_names()
  set(cub block/block_reduce block/block_scan block/block_load block/block_store
          block/block_radix_sort warp/warp_reduce warp/warp_scan device/device_reduce
          device/device_scan device/device_select device/device_radix_sort cub)
  list(TRANSFORM cub REPLACE ".+" "cub/\\0.cuh")
  anyshmem_home_refusals(CUB ${cub})
  set(thrust device_vector host_vector device_ptr execution_policy reduce scan sort transform)
  list(TRANSFORM thrust REPLACE ".+" "thrust/\\0.h")
  anyshmem_home_refusals(Thrust ${thrust})
  anyshmem_home_libraries(libcudart.so libcuda.so)
  anyshmem_home_template(bin/nvcc nvcc.sh)
endfunction()

function(anyshmem_fill_nvshmem)
  anyshmem_home_top_headers(include/nvshmem ${to_include}/nvshmem)
  anyshmem_home_hip_headers()
  if(NOT device STREQUAL "cuda")
    anyshmem_home_cuda_toolkit()
  endif()

  # Neither dlopen nor nvlink reads a script, but both take the shared library under any name. With
  # a .so beside it, nvlink does not open an archive that -l names.
  set(libraries libnvshmem_host.so libnvshmem_host.so.3 libnvshmem_device.a libnvshmem_device.so
                libnvshmem.a libnvshmem.so)
  if(SKBUILD)
    anyshmem_home_libraries(${libraries})
  else()
    set(soname libanyshmem_${device}.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    file(MAKE_DIRECTORY ${home}/lib)
    foreach(library ${soname} ${libraries})
      file(CREATE_LINK ../${to_lib}/${soname} ${home}/lib/${library} SYMBOLIC)
    endforeach()
  endif()

  anyshmem_home_mpi()
  anyshmem_home_package(nvshmem ${ANYSHMEM_NVSHMEM_VERSION})
  anyshmem_home_template(bin/nvshmrun run.sh)
  anyshmem_home_template(bin/nvshmem-info nvshmem-info.sh)
endfunction()

set(version_header ${PROJECT_SOURCE_DIR}/include/anyshmem/nvshmem/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} ANYSHMEM_NVSHMEM_VERSION
     REGEX "^#define NVSHMEM_VENDOR_(MAJOR|MINOR|PATCH)_VERSION ")
list(TRANSFORM ANYSHMEM_NVSHMEM_VERSION REPLACE ".* " "")
list(JOIN ANYSHMEM_NVSHMEM_VERSION . ANYSHMEM_NVSHMEM_VERSION)

# The project's own programs in this dialect find its headers as any client does.
foreach(device ${ANYSHMEM_DEVICES})
  add_library(anyshmem_as_nvshmem_${device} INTERFACE)
  target_include_directories(anyshmem_as_nvshmem_${device} INTERFACE
                             ${PROJECT_BINARY_DIR}/lib/anyshmem/nvshmem-${device}/include)
endforeach()
