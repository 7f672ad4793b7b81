# <shmem.h>. Like the runtime it knows no device, so it is compiled once.
add_library(anyshmem_openshmem OBJECT collectives.cpp lifecycle.cpp lock.cpp routines.cpp
            shared_pages.cpp statics.cpp strided.cpp teams.cpp)
target_link_libraries(anyshmem_openshmem PRIVATE anyshmem_internal)
set_target_properties(anyshmem_openshmem PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(routines.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(device ${ANYSHMEM_DEVICES})
  target_link_libraries(anyshmem_${device} PRIVATE anyshmem_openshmem)
endforeach()
