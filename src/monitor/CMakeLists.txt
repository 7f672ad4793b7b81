anyshmem_add_layer(monitor expert_faults.cpp explain.cpp farewells.cpp monitor.cpp roll_call.cpp
                   root_cause.cpp status_pages.cpp wait_collector.cpp)
