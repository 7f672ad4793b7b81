anyshmem_add_layer(experts binding.cpp checks.cpp exchange.cpp placement.cpp rounds.cpp spread.cpp)
