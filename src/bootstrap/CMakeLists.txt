anyshmem_add_layer(bootstrap acceptor.cpp address.cpp bootstrap.cpp job_id.cpp machine_link.cpp
                   mesh.cpp node.cpp poll_thread.cpp root.cpp socket.cpp wire.cpp)
