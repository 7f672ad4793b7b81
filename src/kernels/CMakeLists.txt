# Each device's own compiler builds these.
foreach(device ${ANYSHMEM_DEVICES})
  add_library(anyshmem_kernels_${device} OBJECT)
  anyshmem_hip_sources(anyshmem_kernels_${device} ${device} NO_REWRITE kernels.cpp bulk_kernels.cpp
                       expert_kernels.cpp flagged_kernels.cpp norm_kernels.cpp point_kernels.cpp)
  target_link_libraries(anyshmem_kernels_${device} PRIVATE anyshmem_internal)
  target_link_libraries(anyshmem_${device} PRIVATE anyshmem_kernels_${device})
endforeach()
