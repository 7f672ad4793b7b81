anyshmem_add_layer(trace clock.cpp json.cpp recorder.cpp timeline.cpp)
