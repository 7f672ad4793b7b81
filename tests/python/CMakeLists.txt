if(ANYSHMEM_SANITIZE)
  return()
endif()

if(ANYSHMEM_PYTHON)
  # The package of the build tree, on the GPU if there is one. It needs pytest and NumPy.
  add_test(NAME python.build_tree
           COMMAND ${Python_EXECUTABLE} -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/test_jobs.py)
  set_tests_properties(python.build_tree PROPERTIES
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python RESOURCE_LOCK gpu TIMEOUT 600)
endif()

if(TARGET anyshmem_cpu)
  include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)
  set(bitcode "")
  if(TARGET bitcode)  # Then there is a clang for the wheel's device libraries too.
    set(bitcode cuda,gfx942)
  endif()
  anyshmem_add_shell_tests(python wheel.sh
                           ENVIRONMENT SOURCE=${PROJECT_SOURCE_DIR} BITCODE=${bitcode}
                                       HAS_UCX=$<$<TARGET_EXISTS:anyshmem_ucx>:yes>
                           PROPERTIES LABELS install TIMEOUT 1200 COST 100)  # The longest goes first.
endif()
