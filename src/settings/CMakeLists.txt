add_library(anyshmem_settings OBJECT settings.cpp table.cpp values.cpp)
target_link_libraries(anyshmem_settings PRIVATE anyshmem_internal)
set_target_properties(anyshmem_settings PROPERTIES UNITY_BUILD ON)
