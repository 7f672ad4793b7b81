# Jobs that go wrong, and what the library says and does about it. run.py --help tells more.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# add_failure_test(<device> <name> <labels> <argument of run.py>...)
function(add_failure_test device name labels)
  add_test(NAME failures.${device}.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
                   $<TARGET_FILE:scenarios-${device}> ${ARGN})
  set_tests_properties(failures.${device}.${name} PROPERTIES LABELS "${labels}" TIMEOUT 300)
endfunction()

if(TARGET anyshmem_cpu)
  anyshmem_add_program(scenarios cpu NO_REWRITE scenarios.cpp)
  add_dependencies(scenarios-cpu anyshmem-run)
  add_dependencies(sanitize_tests scenarios-cpu)
  target_compile_options(scenarios-cpu PRIVATE -O0)
  if(ANYSHMEM_SANITIZE)
    add_failure_test(cpu sanitized sanitize --without mpi,heavy --patience 2)
  else()
    add_failure_test(cpu direct "" --without mpi,heavy)
    add_failure_test(cpu heavy "" --without mpi --with heavy)
    add_failure_test(cpu proxied mpi --with mpi)
  endif()
endif()

if(TARGET anyshmem_cuda)
  anyshmem_add_program(scenarios cuda scenarios.cpp)
  add_dependencies(scenarios-cuda anyshmem-run)
  target_compile_definitions(scenarios-cuda PRIVATE ANYSHMEM_CHECK)
  add_failure_test(cuda direct gpu --without mpi)
  add_failure_test(cuda proxied "gpu;mpi" --with mpi)
  set_tests_properties(failures.cuda.direct failures.cuda.proxied PROPERTIES RESOURCE_LOCK gpu)
endif()
