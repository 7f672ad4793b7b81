anyshmem_add_layer(diag call_site.cpp counts.cpp failure.cpp global_exit.cpp signals.cpp survival.cpp
                   thread_counters.cpp)
