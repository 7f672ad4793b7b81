anyshmem_add_layer(experts binding.cpp checks.cpp exchange.cpp exchanges.cpp placement.cpp
                   rounds.cpp routing.cpp spread.cpp)
