configure_file(common/build_config.hpp.in common/build_config.hpp)

add_library(anyshmem_tools STATIC common/installation.cpp common/process.cpp)
target_include_directories(anyshmem_tools PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(anyshmem_tools PUBLIC anyshmem_internal ${CMAKE_DL_LIBS})

add_executable(anyshmem-c++ compiler/arguments.cpp compiler/driver.cpp compiler/main.cpp
                            compiler/toolchain.cpp)
add_executable(anyshmem::c++ ALIAS anyshmem-c++)
target_link_libraries(anyshmem-c++ PRIVATE anyshmem_tools anyshmem_rewrite)

add_executable(anyshmem-cc compiler/arguments.cpp compiler/main_c.cpp)
target_link_libraries(anyshmem-cc PRIVATE anyshmem_tools)

# These commands spend their time waiting for others, and every build of a kernel waits for them.
foreach(target anyshmem_tools anyshmem-c++ anyshmem-cc)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
