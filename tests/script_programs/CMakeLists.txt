# Programs that scripts build when they are run. That they compile is the test.
if(ANYSHMEM_SANITIZE)
  return()
endif()
set(bench ${PROJECT_SOURCE_DIR}/bench)

foreach(device ${ANYSHMEM_DEVICES})
  add_library(script-programs-${device} OBJECT)
  anyshmem_hip_sources(script-programs-${device} ${device} ${bench}/nvshmem/small_program.cpp
                       ${bench}/python/calls.cpp ${bench}/python/round_trip.hip)
endforeach()
if(TARGET anyshmem_cuda)
  anyshmem_hip_sources(script-programs-cuda cuda
                       ${PROJECT_SOURCE_DIR}/examples/python/torch_extension/kernel.cu)
endif()

if(TARGET anyshmem_cpu)
  anyshmem_hip_sources(script-programs-cpu cpu ../abi/program.cpp)
  add_library(script-programs-c OBJECT ${bench}/host/shmem_rows.c ../shmem/two_builds.c)
  add_library(rocshmem-rows OBJECT ${bench}/host/on_rocshmem/rows.cpp)
  target_include_directories(rocshmem-rows PRIVATE ${bench}/host/on_rocshmem)
  target_compile_definitions(script-programs-c PRIVATE SPARE=1)
  target_link_libraries(script-programs-c PRIVATE anyshmem_device_cpu)
  target_link_libraries(rocshmem-rows PRIVATE anyshmem_device_cpu)
endif()
if(TARGET anyshmem_use_openmpi)
  add_library(mpi-rows OBJECT ${bench}/host/mpi_rows.c)
  target_link_libraries(mpi-rows PRIVATE anyshmem_use_openmpi)
endif()
