cmake_minimum_required(VERSION 3.25)
project(ring CXX)
find_package(anyshmem 0.1 REQUIRED)

# The two files ask for relocatable code in two ways, and the program itself has no HIP source.
file(TOUCH ${PROJECT_BINARY_DIR}/empty.cpp)
foreach(device ${ANYSHMEM_DEVICES})
  add_library(pass_on-${device} STATIC)
  anyshmem_hip_sources(pass_on-${device} ${device} pass_on.hip)
  set_target_properties(pass_on-${device} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

  add_library(main-${device} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  anyshmem_hip_sources(main-${device} ${device} main.hip)
  target_compile_options(main-${device} PRIVATE -fgpu-rdc)

  add_executable(ring-${device})
  target_link_libraries(ring-${device} main-${device} pass_on-${device} anyshmem::${device})
  target_link_options(ring-${device} PRIVATE -fgpu-rdc --hip-link)
endforeach()
