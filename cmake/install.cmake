# What an install holds. Nothing in it names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/pkg-config.cmake)
set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
set(generated ${PROJECT_BINARY_DIR}/package)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/anyshmem)

# The homes of the build tree need the package too.
set(config_in_build ${PROJECT_BINARY_DIR}/lib/cmake/anyshmem)
file(MAKE_DIRECTORY ${config_in_build})
function(anyshmem_export name)
  install(EXPORT ${name} NAMESPACE anyshmem:: DESTINATION ${config_folder})
  export(EXPORT ${name} NAMESPACE anyshmem:: FILE ${config_in_build}/${name}.cmake)
endfunction()

# Headers. <hip/...> goes to the top, so that one -I is enough; on AMD it passes on to HIP's own.
install(DIRECTORY include/ TYPE INCLUDE PATTERN compat EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY include/compat/amd include/compat/as_cuda include/compat/common
                  include/compat/cpu include/compat/cuda
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/anyshmem/compat)
file(GLOB choosers RELATIVE ${PROJECT_SOURCE_DIR}/include/compat include/compat/hip/*.h)
foreach(header ${choosers})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/compat/${header})
  file(READ include/compat/${header} text)
  string(REPLACE "\"../" "\"../anyshmem/compat/" text "${text}")
  file(CONFIGURE OUTPUT ${generated}/${header} CONTENT "${text}" @ONLY)
  install(FILES ${generated}/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hip)
endforeach()
install(FILES LICENSE TYPE DOC)

# Commands and plug-ins
foreach(command c++ cc run info)
  set_property(TARGET anyshmem-${command} PROPERTY EXPORT_NAME ${command})
  install(TARGETS anyshmem-${command} EXPORT anyshmem-commands)
endforeach()
anyshmem_export(anyshmem-commands)
foreach(plugin mpi_openmpi mpi_mpich ucx)
  if(TARGET anyshmem_${plugin})
    install(TARGETS anyshmem_${plugin} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()

# Libraries. Each device is exported alone, so that using one needs no other's toolkit.
foreach(device ${ANYSHMEM_DEVICES})
  set_property(TARGET anyshmem_device_${device} PROPERTY EXPORT_NAME device_${device})
  install(TARGETS anyshmem_${device} anyshmem_device_${device} EXPORT anyshmem-${device})
  anyshmem_export(anyshmem-${device})

  anyshmem_write_pkg_config(${device} ${generated}/anyshmem-${device}.pc)
  install(FILES ${generated}/anyshmem-${device}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
list(GET ANYSHMEM_DEVICES 0 first_device)
install(FILES ${generated}/anyshmem-${first_device}.pc RENAME anyshmem.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# find_package(anyshmem) and find_package(rocshmem)
write_basic_package_version_file(${generated}/anyshmem-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
file(STRINGS include/rocshmem/version.h ANYSHMEM_ROCSHMEM_VERSION REGEX "^#define ROCSHMEM_VERSION ")
string(REGEX MATCH "[0-9][0-9.]+" ANYSHMEM_ROCSHMEM_VERSION "${ANYSHMEM_ROCSHMEM_VERSION}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/rocshmem/version.h)
write_basic_package_version_file(${generated}/rocshmem-config-version.cmake
                                 VERSION ${ANYSHMEM_ROCSHMEM_VERSION} COMPATIBILITY AnyNewerVersion)
foreach(file ${templates}/anyshmem-config.cmake ${generated}/anyshmem-config-version.cmake
             cmake/anyshmem-functions.cmake cmake/anyshmem-toolchains.cmake
             cmake/anyshmem-targets-using.cmake)
  install(FILES ${file} DESTINATION ${config_folder})
  configure_file(${file} ${config_in_build} COPYONLY)
endforeach()
install(FILES ${templates}/rocshmem-config.cmake ${generated}/rocshmem-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rocshmem)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The anyshmem developers")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libstdc++6")
  set(CPACK_PROJECT_CONFIG_FILE ${templates}/cpack-options.cmake)
  include(CPack)
endif()
