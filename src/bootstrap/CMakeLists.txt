anyshmem_add_layer(bootstrap address.cpp bootstrap.cpp job_id.cpp mesh.cpp node.cpp root.cpp
                   socket.cpp wire.cpp)
