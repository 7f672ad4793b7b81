# The layers of the inlined code. Each includes only those before it, and abi/.
set(layers arch base path ops coll typed)
set(ANYSHMEM_DETAIL_LAYERS ${layers} PARENT_SCOPE)

# The target all_verify_interface_header_sets compiles each header alone.
foreach(layer ../abi ${layers})
  file(GLOB headers CONFIGURE_DEPENDS ${layer}/*.hpp)
  list(FILTER headers EXCLUDE REGEX "(cuda|hip|gpu)[.]hpp$")  # Only a GPU's compiler reads these.
  cmake_path(GET layer FILENAME name)
  add_library(anyshmem_headers_${name} INTERFACE)
  target_sources(anyshmem_headers_${name} INTERFACE FILE_SET HEADERS
                 BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
  set_property(TARGET anyshmem_headers_${name} PROPERTY VERIFY_INTERFACE_HEADER_SETS ON)
endforeach()
# The calls on streams and the launches use the device's runtime.
target_include_directories(anyshmem_headers_typed INTERFACE ${PROJECT_SOURCE_DIR}/include/compat)
