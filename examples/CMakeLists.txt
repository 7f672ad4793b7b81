# anyshmem_add_job_test(<name> <device> <pes> <program> <argument>...)
#
# Runs <program>-<device> under the launcher.
function(anyshmem_add_job_test name device pes program)
  if(NOT BUILD_TESTING)
    return()
  endif()
  add_test(NAME ${name}.${device}
           COMMAND anyshmem-run -n ${pes} $<TARGET_FILE:${program}-${device}> ${ARGN})
  set_tests_properties(${name}.${device} PROPERTIES TIMEOUT 120)
  if(NOT device STREQUAL cpu)
    set_tests_properties(${name}.${device} PROPERTIES LABELS "gpu;${device}" RESOURCE_LOCK gpu)
  endif()
endfunction()

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT TARGET anyshmem_${device})
    continue()
  endif()
  foreach(example jacobi moe missing_fence host_to_kernel)
    anyshmem_add_program(${example} ${device} ${example}/${example}.cpp)
  endforeach()

  anyshmem_add_job_test(examples.jacobi ${device} 4 jacobi --size 203 --iterations 41
                        --picture ${CMAKE_CURRENT_BINARY_DIR}/jacobi-${device}.png)
  anyshmem_add_job_test(examples.moe ${device} 3 moe --tokens 9 --hidden 2056 --experts 20
                        --groups 5 --steps 2 --iterations 1)
  anyshmem_add_job_test(examples.host_to_kernel ${device} 3 host_to_kernel --keys 2000)
  anyshmem_add_job_test(examples.fence_fixed ${device} 2 missing_fence --fixed)
endforeach()

if(BUILD_TESTING AND TARGET anyshmem_cpu)
  anyshmem_add_job_test(examples.jacobi_one_row_each cpu 3 jacobi --size 5 --iterations 6)
  anyshmem_add_job_test(examples.jacobi_in_chaos cpu 2 jacobi --size 40 --iterations 20)
  anyshmem_add_job_test(examples.moe_in_chaos cpu 2 moe --tokens 5 --hidden 64 --experts 7
                        --top-k 3 --groups 2 --iterations 1)
  anyshmem_add_job_test(examples.fence_missing cpu 2 missing_fence)
  set_tests_properties(examples.jacobi_in_chaos.cpu examples.moe_in_chaos.cpu
                       examples.fence_missing.cpu examples.fence_fixed.cpu
                       PROPERTIES ENVIRONMENT ANYSHMEM_CHAOS=1)
  set_tests_properties(examples.fence_missing.cpu PROPERTIES
                       PASS_REGULAR_EXPRESSION "the flag overtook the message")
endif()
