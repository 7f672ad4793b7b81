anyshmem_add_layer(trace clock.cpp json.cpp output_file.cpp recorder.cpp timeline.cpp)
