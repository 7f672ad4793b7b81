# Sets CUDA_architectures and HIP_architectures to those that the library is built for, separated by
# blanks. anyshmem-c++ builds for them on a machine that has no GPU.

# Asks for the GPUs of this machine. The answer is kept, since the same tree may next be configured
# on a login node.
function(anyshmem_query_gpus vendor pattern)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE answer RESULT_VARIABLE failed ERROR_QUIET
                  TIMEOUT 30)
  string(REGEX MATCHALL "[^\n]+" gpus "${answer}")
  list(FILTER gpus INCLUDE REGEX "${pattern}")
  list(TRANSFORM gpus REPLACE "^([0-9]+)[.]" "sm_\\1")
  list(REMOVE_DUPLICATES gpus)
  if(gpus AND NOT failed)
    set(ANYSHMEM_${vendor}_PRESENT ${gpus} CACHE INTERNAL "")
  endif()
endfunction()

function(anyshmem_record_architectures vendor fallback)
  set(gpus ${ANYSHMEM_${vendor}_ARCH})
  if(NOT gpus OR gpus STREQUAL "native")
    anyshmem_query_gpus(${vendor} ${ARGN})
    set(gpus ${ANYSHMEM_${vendor}_PRESENT})
  endif()
  if(NOT gpus)
    set(gpus ${fallback})
    string(TOLOWER ${vendor} device)
    if(device IN_LIST ANYSHMEM_DEVICES)
      message(STATUS "anyshmem: no GPU answers, so the ${device} device is built for ${fallback}; "
                     "ANYSHMEM_${vendor}_ARCH names others")
    endif()
  endif()
  list(JOIN gpus " " gpus)
  set(${vendor}_architectures ${gpus} PARENT_SCOPE)
endfunction()

# The patterns leave out GPUs before sm_70, and gfx000, which is the processor.
anyshmem_record_architectures(CUDA sm_90 "^([7-9]|[1-9][0-9])[.][0-9]$"
                              nvidia-smi --query-gpu=compute_cap --format=csv,noheader)
get_filename_component(rocm_bin "${ANYSHMEM_hip_COMPILER}" DIRECTORY)
anyshmem_record_architectures(HIP gfx90a "^gfx[1-9][0-9a-f]+$"
  ${CMAKE_COMMAND} -E env --modify PATH=path_list_append:${rocm_bin} rocm_agent_enumerator)
