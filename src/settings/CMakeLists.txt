add_library(anyshmem_settings OBJECT settings.cpp table.cpp values.cpp)
target_link_libraries(anyshmem_settings PRIVATE anyshmem_internal)
