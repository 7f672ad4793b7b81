# Under /usr, our include/hip would collide with HIP's own package.
if(CPACK_GENERATOR MATCHES "DEB|RPM")
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/anyshmem)
endif()
