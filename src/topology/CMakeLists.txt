anyshmem_add_layer(topology paths.cpp survey.cpp topology.cpp)
