# Only the two assembly routines that switch stacks come from the archive, so the programs that use
# the library need no Boost.
find_path(ANYSHMEM_BOOST_INCLUDE_DIR boost/context/detail/fcontext.hpp)
find_library(ANYSHMEM_BOOST_CONTEXT NAMES libboost_context.a boost_context)
if(NOT ANYSHMEM_BOOST_INCLUDE_DIR OR NOT ANYSHMEM_BOOST_CONTEXT)
  message(FATAL_ERROR "The cpu device needs Boost.Context (Debian: libboost-context-dev). "
                      "Install it, or leave cpu out of ANYSHMEM_DEVICES.")
endif()

# Whatever links these objects also needs those of anyshmem_bootstrap and anyshmem_config.
add_library(anyshmem_emulator OBJECT
  barriers.cpp configuration.cpp failure.cpp fiber.cpp gpus.cpp grid.cpp kernel_calls.cpp queue.cpp
  streams.cpp work_group.cpp hip_copies.cpp hip_device.cpp hip_launch.cpp hip_memory.cpp
  hip_ipc.cpp hip_modules.cpp hip_peers.cpp hip_streams.cpp hip_virtual_memory.cpp)
target_include_directories(anyshmem_emulator SYSTEM PRIVATE ${ANYSHMEM_BOOST_INCLUDE_DIR})
target_link_libraries(anyshmem_emulator PUBLIC anyshmem_internal PRIVATE ${ANYSHMEM_BOOST_CONTEXT})
set_target_properties(anyshmem_emulator PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
