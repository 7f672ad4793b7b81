anyshmem_add_layer(proxy chaos_transport.cpp isolating_transport.cpp proxy.cpp ring_reader.cpp)
