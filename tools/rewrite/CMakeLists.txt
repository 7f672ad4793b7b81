add_library(anyshmem_rewrite STATIC call_shape.cpp comments.cpp launch.cpp rewrite.cpp tokens.cpp)
target_include_directories(anyshmem_rewrite PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(anyshmem_rewrite PROPERTIES UNITY_BUILD ON)
