anyshmem_add_layer(runtime job_memory.cpp membership.cpp modules.cpp runtime.cpp)
