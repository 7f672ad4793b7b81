anyshmem_add_layer(util executable.cpp)
