anyshmem_add_layer(runtime exposure.cpp job_memory.cpp meeting.cpp membership.cpp modules.cpp runtime.cpp)
