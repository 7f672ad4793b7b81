anyshmem_add_layer(openshmem collectives.cpp lifecycle.cpp lock.cpp routines.cpp shared_pages.cpp
                   statics.cpp teams.cpp)
set_source_files_properties(routines.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
