# Gives each device's shared library its public face: a name, a soname and a limit on its exports.
foreach(device ${ANYSHMEM_DEVICES})
  set(library anyshmem_${device})
  add_library(anyshmem::${device} ALIAS ${library})
  # Headers inline the layout of the library's state, so every minor version is a new ABI.
  set_target_properties(${library} PROPERTIES
    EXPORT_NAME ${device}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(SKBUILD)  # A wheel holds a copy for each symbolic link.
    set_property(TARGET ${library} PROPERTY VERSION)
  endif()
  target_link_libraries(${library} PUBLIC anyshmem_device_${device})
  target_link_options(${library} PRIVATE
    LINKER:--exclude-libs,ALL LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
  set_property(TARGET ${library} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  if(NOT ANYSHMEM_SANITIZE)
    target_link_options(${library} PRIVATE LINKER:--no-undefined)
  endif()
endforeach()
