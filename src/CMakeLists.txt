# The layers of the library. Each is a folder with one job, and includes only those before it.
set(layers util config diag bootstrap backend topology memory trace transport proxy team monitor
           runtime kernels api bitcode)
set(ANYSHMEM_LAYERS ${layers} PARENT_SCOPE)

# anyshmem_add_layer(<name> <source>...)
#
# Makes the target anyshmem_<name>. A layer knows no device, so it is compiled once for all three.
# Whatever links its objects needs those of the layers that it uses too.
function(anyshmem_add_layer name)
  add_library(anyshmem_${name} OBJECT ${ARGN})
  target_link_libraries(anyshmem_${name} PRIVATE anyshmem_internal)
  # Most files are short, and alone each would spend longer on its headers than on itself.
  set_target_properties(anyshmem_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # -O3 would take far longer to build, so only the layers that handle each command keep it.
  if(NOT name MATCHES "^(transport|proxy|openshmem)$")
    target_compile_options(anyshmem_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()
  foreach(device ${ANYSHMEM_DEVICES})
    target_link_libraries(anyshmem_${device} PRIVATE anyshmem_${name})
  endforeach()
endfunction()

foreach(device ${ANYSHMEM_DEVICES})
  set(library anyshmem_${device})
  add_library(${library} SHARED)
  target_link_libraries(${library} PRIVATE anyshmem_internal ${CMAKE_DL_LIBS})
  # Calls within the library go straight to their targets.
  target_link_options(${library} PRIVATE LINKER:-Bsymbolic-functions)
  # Init registers a handler with on_exit, which outlives a dlclose: its code must stay mapped.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete)
endforeach()

foreach(layer ${layers})
  add_subdirectory(${layer})
endforeach()
