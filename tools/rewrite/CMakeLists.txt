add_library(anyshmem_rewrite STATIC rewrite.cpp tokens.cpp)
target_include_directories(anyshmem_rewrite PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
