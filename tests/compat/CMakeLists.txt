# The HIP of include/compat. The hip device has AMD's own.
foreach(device cpu cuda)
  if(NOT device IN_LIST ANYSHMEM_DEVICES)
    continue()
  endif()
  anyshmem_add_program(compat_names ${device} names.hip)
  # CUDA 13 deprecates the vectors of 32 bytes.
  target_compile_definitions(compat_names-${device} PRIVATE __NV_NO_VECTOR_DEPRECATION_DIAG)

  set(tests compat.abort.${device})
  foreach(name values small_floats managed_malloc)
    anyshmem_add_program(compat_${name} ${device} ${name}.hip)
    add_test(NAME compat.${name}.${device} COMMAND compat_${name}-${device})
    list(APPEND tests compat.${name}.${device})
  endforeach()
  add_test(NAME compat.abort.${device}
           COMMAND sh -c "ulimit -c 0; \"$0\" abort; test $? = 134"
                   $<TARGET_FILE:compat_values-${device}>)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 60)
  if(device STREQUAL "cuda")
    set_tests_properties(${tests} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  endif()
endforeach()

# CUDA source on every device.
foreach(device ${ANYSHMEM_DEVICES})
  anyshmem_add_program(compat_cuda_source ${device} cuda_source.cu)
  target_link_libraries(compat_cuda_source-${device} PRIVATE anyshmem_as_nvshmem_${device})
  add_test(NAME compat.cuda_source.${device} COMMAND compat_cuda_source-${device})
  set_tests_properties(compat.cuda_source.${device} PROPERTIES TIMEOUT 60)
  if(NOT device STREQUAL "cpu")
    set_tests_properties(compat.cuda_source.${device} PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  endif()
endforeach()
if(TARGET anyshmem_cuda)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(compat_cuda_source-cuda PRIVATE CUDA::cuda_driver)
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME compat.names
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_names.py
                 ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include
                 ${CMAKE_CURRENT_SOURCE_DIR}/names.hip)
add_test(NAME compat.checker
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_names_test.py
                 ${CMAKE_CXX_COMPILER})
set_tests_properties(compat.names compat.checker PROPERTIES TIMEOUT 60)
