anyshmem_add_layer(team active_sets.cpp channels.cpp contexts.cpp team_record.cpp teams.cpp)
