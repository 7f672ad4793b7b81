anyshmem_add_layer(api allocation.cpp binding.cpp binding_collectives.cpp channel_calls.cpp
                   channel_plan.cpp collectives.cpp exit.cpp introduction.cpp life_cycle.cpp
                   nvshmem.cpp operations.cpp point_streams.cpp polling.cpp queries.cpp
                   registration.cpp slow_path.cpp stats.cpp streams.cpp teams.cpp)
# These two instantiate the most templates, so they compile beside the rest.
set_source_files_properties(collectives.cpp operations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(experts)
add_subdirectory(openshmem)
