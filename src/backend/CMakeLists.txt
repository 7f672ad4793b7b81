anyshmem_add_layer(backend access_pool.cpp host_memory.cpp host_thread.cpp host_window.cpp
                   memory_limits.cpp)

set(gpu_sources gpu/blockage.cpp gpu/gpu_access.cpp gpu/mailbox_client.cpp gpu/no_emulator.cpp
                gpu/platform.cpp)
set(cpu_sources cpu/platform.cpp)
set(cuda_sources ${gpu_sources} cuda/loading.cpp cuda/vendor.cpp cuda/window.cpp)
set(hip_sources ${gpu_sources} hip/vendor.cpp hip/window.cpp)

foreach(device ${ANYSHMEM_DEVICES})
  set(backend anyshmem_backend_${device})
  add_library(${backend} OBJECT ${${device}_sources})
  anyshmem_hip_sources(${backend} ${device} NO_REWRITE service_kernels.cpp)
  target_link_libraries(${backend} PRIVATE anyshmem_internal)
  target_link_libraries(anyshmem_${device} PRIVATE ${backend})
endforeach()

if("cpu" IN_LIST ANYSHMEM_DEVICES)
  add_subdirectory(cpu/emulator)
  target_link_libraries(anyshmem_cpu PRIVATE anyshmem_emulator)
endif()
