# Programs built by hand would lack the sanitizer's runtime.
if(ANYSHMEM_SANITIZE)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

anyshmem_add_shell_tests(release-0.1 programs.sh ONLY ^unedited)
# The library may be built for several AMD architectures. One shows that the sources compile.
set(architectures ${ANYSHMEM_HIP_ARCH} gfx90a)
list(GET architectures 0 hip_gpu)
foreach(device ${ANYSHMEM_DEVICES})
  anyshmem_add_shell_tests(release-0.1.${device} programs.sh SKIP ^unedited
                           ENVIRONMENT DEVICE=${device} GPU=${${device}_gpu} PROPERTIES TIMEOUT 240)
endforeach()
