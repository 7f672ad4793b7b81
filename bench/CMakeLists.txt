# These need no device, so all devices share them.
add_library(anyshmem_bench_common OBJECT src/plan.cpp src/report.cpp)

add_executable(anyshmem-bench command/main.cpp)
target_link_libraries(anyshmem-bench PRIVATE anyshmem_tools anyshmem_bootstrap anyshmem_config)
install(TARGETS anyshmem-bench OPTIONAL)

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT TARGET anyshmem_${device})
    continue()
  endif()
  anyshmem_add_program(anyshmem-bench ${device} src/applications.cpp src/bandwidth.cpp
                       src/busy_target.cpp src/collectives.cpp src/floors.cpp src/jacobi.cpp
                       src/latency.cpp src/main.cpp src/tiles.cpp src/workspace.cpp)
  target_link_libraries(anyshmem-bench-${device} PRIVATE anyshmem_bench_common
                                                         anyshmem_as_nvshmem_${device})
  install(TARGETS anyshmem-bench-${device} OPTIONAL)
  if(BUILD_TESTING)
    anyshmem_add_job_test(bench.every_case ${device} 3 anyshmem-bench --max-bytes 4K --repeats 1
                          --sample-us 1)
  endif()

  # Only a GPU's two builds differ. The cpu device's keeps the program working.
  anyshmem_add_program(diagnostics-cost ${device} NO_REWRITE diagnostics/main.cpp
                       diagnostics/unwatched.cpp diagnostics/watched.cpp)
  if(NOT device STREQUAL "cpu")
    set_target_properties(diagnostics-cost-${device} PROPERTIES EXCLUDE_FROM_ALL ON)
  elseif(BUILD_TESTING)
    anyshmem_add_job_test(bench.diagnostics cpu 2 diagnostics-cost --iterations 2)
  endif()
endforeach()

if(TARGET anyshmem_ucx)
  add_subdirectory(ucx)
endif()

find_package(Python3 3.10 COMPONENTS Interpreter)
if(BUILD_TESTING AND Python3_FOUND)
  add_test(NAME bench.scripts COMMAND Python3::Interpreter -B -m unittest discover -s tests -t .
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bench.scripts PROPERTIES TIMEOUT 120)
  if(TARGET anyshmem_cpu)
    set_tests_properties(bench.scripts PROPERTIES
                         ENVIRONMENT BENCH_COMMAND=$<TARGET_FILE:anyshmem-bench>)
  endif()
endif()
