anyshmem_add_layer(config launch.cpp nvshmem_table.cpp settings.cpp table.cpp values.cpp)
