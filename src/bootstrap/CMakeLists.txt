# Whatever links these objects also needs those of anyshmem_settings.
add_library(anyshmem_bootstrap OBJECT
  address.cpp bootstrap.cpp door.cpp hub.cpp job_id.cpp launch.cpp mesh.cpp node.cpp
  socket.cpp wire.cpp worker.cpp)
target_link_libraries(anyshmem_bootstrap PRIVATE anyshmem_internal)
set_target_properties(anyshmem_bootstrap PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
