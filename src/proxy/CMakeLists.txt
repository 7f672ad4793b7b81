add_library(anyshmem_proxy OBJECT
  carrier.cpp chaos_carrier.cpp local_carrier.cpp proxy.cpp ring_reader.cpp rma_carrier.cpp
  messages/frames.cpp messages/message_carrier.cpp messages/origin.cpp messages/target.cpp
  messages/transfers.cpp)
target_link_libraries(anyshmem_proxy PRIVATE anyshmem_internal)
# As one unit it compiles in a third of the time, and the path of a small put is inlined.
set_target_properties(anyshmem_proxy PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
