anyshmem_add_layer(config launch.cpp settings.cpp table.cpp values.cpp)
