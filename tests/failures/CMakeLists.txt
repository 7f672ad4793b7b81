# Jobs that go wrong, and what the library says and does about it. run.py --help tells more.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# add_failure_test(<device> <name> <labels> <argument of run.py>...)
function(add_failure_test device name labels)
  add_test(NAME failures.${device}.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                   $<TARGET_FILE:scenarios-${device}> ${ARGN})
  set_tests_properties(failures.${device}.${name} PROPERTIES LABELS "${labels}" TIMEOUT 300)
endfunction()

if(GTest_FOUND)
  add_executable(root_test root_test.cpp ${PROJECT_SOURCE_DIR}/src/monitor/root_cause.cpp)
  target_compile_options(root_test PRIVATE -O0)
  target_link_libraries(root_test PRIVATE anyshmem_internal GTest::gtest_main)
  add_test(NAME failures.root COMMAND root_test)
  set_tests_properties(failures.root PROPERTIES TIMEOUT 60)
endif()

add_library(stuck_library MODULE stuck_library.cpp)
function(add_scenarios device)
  anyshmem_add_program(scenarios ${device} ${ARGN} scenarios.cpp)
  add_dependencies(scenarios-${device} anyshmem-run stuck_library)
  target_compile_definitions(scenarios-${device} PRIVATE
                             STUCK_LIBRARY="$<TARGET_FILE:stuck_library>")
  target_link_libraries(scenarios-${device} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

if(TARGET anyshmem_cpu)
  add_scenarios(cpu NO_REWRITE)
  add_dependencies(sanitize_tests scenarios-cpu)
  target_compile_options(scenarios-cpu PRIVATE -O0 -g1)
  if(ANYSHMEM_SANITIZE)
    add_failure_test(cpu sanitized sanitize --without mpi,heavy --patience 2)
  else()
    add_failure_test(cpu direct "" --without mpi,heavy)
    add_failure_test(cpu heavy "" --without mpi --with heavy)
    add_failure_test(cpu proxied mpi --with mpi)
  endif()
endif()

foreach(device cuda hip)
  if(TARGET anyshmem_${device})
    add_scenarios(${device})
    target_compile_definitions(scenarios-${device} PRIVATE ANYSHMEM_CHECK)
    target_compile_options(scenarios-${device} PRIVATE -g1)
  endif()
endforeach()

if(TARGET anyshmem_cuda)
  add_failure_test(cuda direct gpu --without mpi)
  add_failure_test(cuda proxied "gpu;mpi" --with mpi)
  set_tests_properties(failures.cuda.direct failures.cuda.proxied PROPERTIES RESOURCE_LOCK gpu)
endif()
