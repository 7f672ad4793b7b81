# The hip platform's host code, on the emulator. It takes the place of the cpu platform in a copy of
# that library, so everything else, the tests of the interface included, is compiled only once.
anyshmem_suite_needs_gtest()
if(NOT TARGET anyshmem_cpu)
  return()
endif()

get_directory_property(platform DIRECTORY ${PROJECT_SOURCE_DIR}/src/backend DEFINITION hip_sources)
list(FILTER platform EXCLUDE REGEX no_emulator)
list(TRANSFORM platform PREPEND ${PROJECT_SOURCE_DIR}/src/backend/)
get_target_property(parts anyshmem_cpu LINK_LIBRARIES)
list(REMOVE_ITEM parts anyshmem_backend_cpu)
list(FILTER parts EXCLUDE REGEX "^::@")

add_library(anyshmem_hip_host SHARED ${platform} amd_device.cpp amd_memory.cpp cuda_obstacles.cpp
            $<FILTER:$<TARGET_OBJECTS:anyshmem_backend_cpu>,INCLUDE,service_kernels>)
target_include_directories(anyshmem_hip_host PRIVATE .)
target_link_libraries(anyshmem_hip_host PRIVATE ${parts} PUBLIC anyshmem_device_cpu)
set(obstacles _ZN8anyshmem6detail6vendor9obstaclesEi)
target_compile_definitions(anyshmem_hip_host PRIVATE OBSTACLES_SYMBOL="${obstacles}")
target_link_options(anyshmem_hip_host PRIVATE LINKER:--wrap=${obstacles} LINKER:-z,nodelete)
add_dependencies(anyshmem_hip_host anyshmem_cpu)

add_executable(hip-host-test platform_test.cpp $<TARGET_OBJECTS:choice-test-cpu>)
target_include_directories(hip-host-test PRIVATE ..)
target_compile_options(hip-host-test PRIVATE -O0)
target_link_libraries(hip-host-test PRIVATE anyshmem_hip_host GTest::gtest_main)
add_dependencies(hip-host-test choice-test-cpu)

add_executable(hip-host-api-tests $<TARGET_OBJECTS:api-tests-cpu>)
target_link_libraries(hip-host-api-tests PRIVATE anyshmem_hip_host GTest::gtest ${CMAKE_DL_LIBS})
add_dependencies(hip-host-api-tests api-tests-cpu)

# add_hip_host_test(<name> <program> <filter> [THROUGH <command>...] [LABELS <label>...]
#                   [SET <setting>...])
function(add_hip_host_test name program filter)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "THROUGH;LABELS;SET")
  add_test(NAME hip-host-${name} COMMAND anyshmem-run -n 2 ${arg_THROUGH} $<TARGET_FILE:${program}>
                                         --gtest_filter=${filter})
  set_tests_properties(hip-host-${name} PROPERTIES LABELS "hip_host;${arg_LABELS}" TIMEOUT 300
                       FAIL_REGULAR_EXPRESSION "Running 0 tests"
                       ENVIRONMENT "ANYSHMEM_TIMEOUT=20;TEST_HIP_HOST=1;${arg_SET}")
endfunction()

add_hip_host_test(platform hip-host-test "Choice.*:HipHost.*")
# The setting makes mpirun start the job, and still leaves both PEs on one node.
add_hip_host_test(mpirun hip-host-test "Choice.*:UnderMpirun.*"
                  LABELS mpi SET ANYSHMEM_PES_PER_NODE=2)
add_hip_host_test(hidden hip-host-test "HiddenGpus.*"
                  THROUGH sh -c [[ANYSHMEM_CPU_VISIBLE_GPUS=$ANYSHMEM_PE exec "$0" "$@"]])

# The library that one test loads is linked to the cpu device's.
get_directory_property(special DIRECTORY ../api DEFINITION special)
set(suite "-${special}:*Loaded*")
add_hip_host_test(direct hip-host-api-tests ${suite})
add_hip_host_test(proxied hip-host-api-tests ${suite}:UniqueId.* LABELS mpi SET ROCSHMEM_BACKEND=ro)

# Beside a GPU, and so only here, the host's non-blocking copies are queued on a stream.
add_executable(hip-host-nvshmem-calls $<TARGET_OBJECTS:nvshmem-calls-cpu>)
target_link_libraries(hip-host-nvshmem-calls PRIVATE anyshmem_hip_host)
add_dependencies(hip-host-nvshmem-calls nvshmem-calls-cpu)
add_hip_host_test(nvshmem hip-host-nvshmem-calls "*")

# The window of virtual memory, which is also the only one of the cuda device.
set(mapping "Registration.*:Heap.Blocks*:Heap.GrowsW*:Teams.*")
set(virtual ROCSHMEM_HEAP_ALLOCATOR_TYPE=vmm_posix)
add_hip_host_test(virtual hip-host-api-tests ${mapping} SET ${virtual})
add_hip_host_test(virtual-proxied hip-host-api-tests Registration.* SET ${virtual} ANYSHMEM_P2P=off)

# The ways that the shared code takes only on NVIDIA GPUs.
set(ports "Atomics.*:Copy.*:Ordering.Fence*:Ordering.Data*:Progress.*-*Flood*:*AnyLength*")
set(like_cuda ANYSHMEM_P2P=off TEST_CUDA_OBSTACLES=1)
add_hip_host_test(second-context hip-host-api-tests ${ports} SET ${like_cuda})
add_hip_host_test(one-context hip-host-api-tests ${ports}
                  SET ${like_cuda} ANYSHMEM_PROXY_CONTEXT=off)
