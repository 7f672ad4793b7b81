anyshmem_add_layer(diag call_site.cpp failure.cpp global_exit.cpp signals.cpp thread_counters.cpp)
