# A home is a folder in which the clients of another library find anyshmem by that library's names.
# Each device has its own, <libdir>/anyshmem/<name>-<device>, because a plain -I or -l cannot choose.
# A home refers to the rest by relative paths, and copies nothing that is large.
#
# To add one, write anyshmem_fill_<name> and name it in the loop at the end.

# The functions below write into `home`, for `device`. `to_bin`, `to_lib`, `to_include` and
# `to_compat` lead from there to the folders of the build tree or the install.

function(anyshmem_home_file path text)
  file(CONFIGURE OUTPUT ${home}/${path} CONTENT "${text}" @ONLY)
endfunction()

function(anyshmem_home_template path template)
  configure_file(${PROJECT_SOURCE_DIR}/tools/homes/${template} ${home}/${path} @ONLY)
endfunction()

# Forwards the public headers that match the patterns. A wheel could not hold a link to a folder.
function(anyshmem_home_headers preamble)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/include/)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${ARGN})
  list(FILTER headers EXCLUDE REGEX "[.]txt$")
  foreach(header ${headers})
    string(REGEX REPLACE "[^/]+" .. up ${header})
    anyshmem_home_file(include/${header} "${preamble}#include \"${up}/${to_include}/${header}\"\n")
  endforeach()
endfunction()

# These are copies, since #include_next works only in a file that the search path has found. The
# arguments are standard headers that AMD's hip_runtime.h brings in.
function(anyshmem_home_hip_headers)
  anyshmem_home_template(include/hip/anyshmem_device.h anyshmem_device.h.in)
  file(GLOB choosers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/compat/hip/*.h)
  foreach(chooser ${choosers})
    cmake_path(GET chooser FILENAME header)
    file(READ ${chooser} text)
    string(REPLACE "\"../" "\"../../${to_compat}/" text "${text}")
    string(REPLACE "#pragma once\n" "#pragma once\n#include \"anyshmem_device.h\"\n" text "${text}")
    if(header STREQUAL "hip_runtime.h" AND NOT device STREQUAL "hip" AND ARGN)
      string(APPEND text "\n// AMD's header brings these in, and programs count on that.\n")
      foreach(standard ${ARGN})
        string(APPEND text "#include <${standard}>\n")
      endforeach()
    endif()
    anyshmem_home_file(include/hip/${header} "${text}")
  endforeach()
endfunction()

# Each of these files is a linker script that names the device's shared library.
function(anyshmem_home_libraries)
  set(soname libanyshmem_${device}.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  foreach(library ${ARGN})
    anyshmem_home_file(lib/${library} "INPUT(../${to_lib}/${soname})\n")
  endforeach()
  # Clients put this folder on their run path. A wheel would hold a copy in place of the link.
  if(NOT SKBUILD)
    file(CREATE_LINK ../${to_lib}/${soname} ${home}/lib/${soname} SYMBOLIC)
  endif()
endfunction()

# Records for anyshmem-c++ the MPI of the first plug-in: its header, its flags and its libraries.
function(anyshmem_home_mpi)
  get_property(plugins GLOBAL PROPERTY ANYSHMEM_MPI_PLUGINS)
  set(text "")
  if(plugins)
    list(GET plugins 0 first)
    get_property(header TARGET anyshmem_use_${first} PROPERTY ANYSHMEM_MPI_HEADER)
    get_property(flags TARGET anyshmem_use_${first} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
    get_property(libraries TARGET anyshmem_use_${first} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(REMOVE_ITEM flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
    list(TRANSFORM flags PREPEND "-isystem ")
    string(REPLACE ";" " " text
           "${header}\n${flags} -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX\n${libraries}\n")
  endif()
  anyshmem_home_file(share/mpi-flags "${text}")
endfunction()

function(anyshmem_home_package package version)
  set(config lib/cmake/${package}/${package}-config)
  anyshmem_home_template(${config}.cmake ${package}-config.cmake.in)
  anyshmem_home_template(lib/cmake/anyshmem-home.cmake anyshmem-home.cmake.in)
  write_basic_package_version_file(${home}/${config}-version.cmake
                                   VERSION ${version} COMPATIBILITY AnyNewerVersion)
endfunction()

function(anyshmem_fill_rocshmem)
  get_property(USE_RO GLOBAL PROPERTY ANYSHMEM_MPI_PLUGINS)
  set(targets ${ANYSHMEM_${device}_TARGETS})
  anyshmem_home_template(include/rocshmem/rocshmem_config.h rocshmem_config.h.in)
  anyshmem_home_headers("#include <rocshmem/rocshmem_config.h>\n" rocshmem/*)
  foreach(part common RMA RMA_X AMO SIG_OP COLL P2P_SYNC TILE TILE_impl device mpi debug)
    anyshmem_home_file(include/rocshmem/rocshmem_${part}.hpp "#include <rocshmem/rocshmem.hpp>\n")
  endforeach()
  anyshmem_home_hip_headers(algorithm cctype cerrno complex cstdio new sstream stdexcept string
                            thread tuple typeinfo)
  anyshmem_home_libraries(librocshmem.a)
  if(device STREQUAL "hip" AND TARGET bitcode AND NOT SKBUILD)
    get_property(files TARGET bitcode PROPERTY ANYSHMEM_FILES)
    list(TRANSFORM files REPLACE ".*/" "")
    list(FILTER files INCLUDE REGEX "^librocshmem")
    foreach(file ${files})
      file(CREATE_LINK ../${to_lib}/${file} ${home}/lib/${file} SYMBOLIC)
    endforeach()
  endif()
  anyshmem_home_mpi()
  anyshmem_home_package(rocshmem ${ANYSHMEM_ROCSHMEM_VERSION})
  anyshmem_home_template(bin/rocshmem_info rocshmem_info.sh)

  # Without AMD's GPUs the home stands in for ROCm too, so that ROCM_PATH can name it.
  if(NOT device STREQUAL "hip")
    set(rocm_version 7.1.0)
    anyshmem_home_file(.info/version "${rocm_version}\n")
    anyshmem_home_package(hip ${rocm_version})
    anyshmem_home_template(bin/hipcc hipcc.sh)
  endif()
endfunction()

function(anyshmem_fill_openshmem)
  anyshmem_home_headers("" shmem.h shmemx.h pshmem.h mpp/*)
  anyshmem_home_libraries(libsma.so liboshmem.so)
  anyshmem_home_template(bin/oshcc oshcc.sh)
  foreach(command oshc++ oshcxx oshCC)
    anyshmem_home_template(bin/${command} oshcxx.sh)
  endforeach()
  anyshmem_home_template(bin/oshrun run.sh)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/nvshmem-home.cmake)

# Writes into `folder` the homes of a tree whose parts will be at the other paths.
function(anyshmem_write_homes folder bin lib include compat)
  foreach(name rocshmem openshmem nvshmem)
    foreach(device ${ANYSHMEM_DEVICES})
      set(home ${folder}/${name}-${device})
      foreach(part bin lib include compat)
        file(RELATIVE_PATH to_${part} ${lib}/anyshmem/${name}-${device} ${${part}})
        string(REGEX REPLACE "/$" "" to_${part} ${to_${part}})
      endforeach()
      anyshmem_home_headers("" anyshmem/*)
      cmake_language(CALL anyshmem_fill_${name})
    endforeach()
  endforeach()
endfunction()

execute_process(COMMAND git --git-dir=${PROJECT_SOURCE_DIR}/.git rev-parse HEAD ERROR_QUIET
                OUTPUT_VARIABLE ANYSHMEM_GIT_HASH OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT ANYSHMEM_GIT_HASH)
  set(ANYSHMEM_GIT_HASH unknown)
endif()

anyshmem_write_homes(${PROJECT_BINARY_DIR}/lib/anyshmem ${PROJECT_BINARY_DIR}/bin
  ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/include/compat)
anyshmem_write_homes(${PROJECT_BINARY_DIR}/package/homes ${CMAKE_INSTALL_FULL_BINDIR}
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}
  ${CMAKE_INSTALL_FULL_INCLUDEDIR}/anyshmem/compat)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/homes/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/anyshmem
        USE_SOURCE_PERMISSIONS)
