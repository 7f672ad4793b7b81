anyshmem_add_layer(runtime exposure.cpp job_memory.cpp losses.cpp meeting.cpp membership.cpp modules.cpp runtime.cpp)
