# <shmem.h>. Like the runtime it knows no device, so it is compiled once.
add_library(anyshmem_openshmem OBJECT collectives.cpp lifecycle.cpp lock.cpp routines.cpp
            shared_pages.cpp statics.cpp strided.cpp teams.cpp)
target_link_libraries(anyshmem_openshmem PRIVATE anyshmem_internal)
foreach(device ${ANYSHMEM_DEVICES})
  target_link_libraries(anyshmem_${device} PRIVATE anyshmem_openshmem)
endforeach()
