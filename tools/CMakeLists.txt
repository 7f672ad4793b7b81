include(architectures.cmake)
set(ANYSHMEM_cpu_TARGETS cpu PARENT_SCOPE)
set(ANYSHMEM_cuda_TARGETS "${CUDA_architectures}" PARENT_SCOPE)
set(ANYSHMEM_hip_TARGETS "${HIP_architectures}" PARENT_SCOPE)
set(cxx_has_17_by_default true)
if(CMAKE_CXX_STANDARD_DEFAULT MATCHES "^(98|11|14)$")
  set(cxx_has_17_by_default false)
endif()
configure_file(common/build_config.hpp.in common/build_config.hpp)

add_library(anyshmem_tools STATIC common/gpus.cpp common/home.cpp common/installation.cpp
            common/process.cpp)
target_include_directories(anyshmem_tools PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(anyshmem_tools PUBLIC anyshmem_internal ${CMAKE_DL_LIBS})

function(anyshmem_add_command name)
  add_executable(anyshmem-${name} ${ARGN})
  add_executable(anyshmem::${name} ALIAS anyshmem-${name})
  target_link_libraries(anyshmem-${name} PRIVATE anyshmem_tools)
endfunction()

anyshmem_add_command(c++ compiler/arguments.cpp compiler/cuda_source.cpp compiler/driver.cpp
                     compiler/main.cpp compiler/query.cpp compiler/relocatable.cpp
                     compiler/toolchain.cpp)
target_link_libraries(anyshmem-c++ PRIVATE anyshmem_rewrite)

anyshmem_add_command(cc compiler/arguments.cpp compiler/main_c.cpp compiler/query.cpp)

anyshmem_add_command(run launcher/children.cpp launcher/main.cpp launcher/mpirun.cpp launcher/mps.cpp
                launcher/options.cpp launcher/plan.cpp launcher/supervisor.cpp)
target_link_libraries(anyshmem-run PRIVATE anyshmem_bootstrap anyshmem_config)

anyshmem_add_command(info info/main.cpp info/paths.cpp)
target_link_libraries(anyshmem-info PRIVATE anyshmem_bootstrap anyshmem_config)
add_dependencies(anyshmem-info anyshmem-run)

# These commands spend their time waiting for others, so they are built for a short build.
foreach(target anyshmem_tools anyshmem-c++ anyshmem-cc anyshmem-run anyshmem-info)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O0>)
endforeach()
