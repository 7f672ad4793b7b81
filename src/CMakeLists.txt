# The runtime knows no device, so it is compiled once. Each library adds a platform to it.
add_library(anyshmem_runtime OBJECT
  heap/allocator.cpp heap/arena.cpp heap/heap.cpp platform/host_memory.cpp platform/host_window.cpp
  heap/allocation_table.cpp heap/backing.cpp platform/room.cpp
  runtime/allocation.cpp runtime/collectives.cpp runtime/explain.cpp runtime/failure.cpp
  runtime/host_thread.cpp runtime/job_memory.cpp runtime/life_cycle.cpp runtime/modules.cpp
  runtime/monitor.cpp runtime/operations.cpp runtime/runtime.cpp runtime/signals.cpp
  runtime/slow_path.cpp runtime/streams.cpp runtime/team_calls.cpp runtime/team_record.cpp
  runtime/teams.cpp runtime/topology.cpp runtime/embedding.cpp runtime/active_sets.cpp
  runtime/executable.cpp runtime/exit.cpp runtime/roster.cpp
  runtime/contexts.cpp runtime/paths.cpp runtime/survey.cpp runtime/captures.cpp
  runtime/boards.cpp runtime/call_site.cpp runtime/muster.cpp runtime/polling.cpp
  runtime/roll_call.cpp runtime/root.cpp
  trace/clock.cpp trace/counts.cpp trace/json.cpp trace/output_file.cpp trace/recorder.cpp
  trace/stats.cpp trace/tallies.cpp trace/timeline.cpp)
target_link_libraries(anyshmem_runtime PRIVATE anyshmem_internal)
target_compile_definitions(anyshmem_runtime PRIVATE ANYSHMEM_VERSION="${PROJECT_VERSION}")
# -O3 would take far longer to build.
target_compile_options(anyshmem_runtime PRIVATE $<$<CONFIG:Release>:-O2>)
# Most of these files are short, and alone each would spend longer on its headers than on itself.
set_target_properties(anyshmem_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
set_source_files_properties(runtime/collectives.cpp runtime/operations.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)

set(gpu_platform platform/gpu/blockage.cpp platform/gpu/courier.cpp platform/gpu/gpu_port.cpp
                 platform/gpu/no_emulator.cpp platform/gpu/platform.cpp)
set(cpu_platform platform/cpu/platform.cpp)
set(cuda_platform ${gpu_platform} platform/cuda/loading.cpp platform/cuda/vendor.cpp
                  platform/cuda/window.cpp)
set(hip_platform ${gpu_platform} platform/hip/vendor.cpp platform/hip/window.cpp)

foreach(device ${ANYSHMEM_DEVICES})
  set(library anyshmem_${device})
  add_library(${library} SHARED ${${device}_platform})
  anyshmem_hip_sources(${library} ${device} NO_REWRITE platform/kernels.cpp)
  target_link_libraries(${library} PRIVATE anyshmem_internal anyshmem_runtime anyshmem_proxy
                        anyshmem_transport anyshmem_bootstrap anyshmem_settings ${CMAKE_DL_LIBS})
  # Calls within the library go straight to their targets.
  target_link_options(${library} PRIVATE LINKER:-Bsymbolic-functions)
  # Init registers a handler with on_exit, which outlives a dlclose: its code must stay mapped.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete)
  add_dependencies(${library} anyshmem_mpi_plugins)
endforeach()
if(TARGET anyshmem_cpu)
  target_link_libraries(anyshmem_cpu PRIVATE anyshmem_emulator)
endif()
