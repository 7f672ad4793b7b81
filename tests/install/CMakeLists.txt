# Programs built outside would lack the sanitizer's runtime.
if(ANYSHMEM_SANITIZE)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/shell-tests.cmake)

# A case whose name starts with a device needs that device.
set(absent none cpu cuda hip)
list(REMOVE_ITEM absent ${ANYSHMEM_DEVICES})
list(JOIN absent "|" absent)
list(JOIN ANYSHMEM_DEVICES " " devices)
anyshmem_add_shell_tests(install install.sh SKIP "^(${absent})_"
  ENVIRONMENT SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} "DEVICES=${devices}"
              NVCC=${ANYSHMEM_cuda_COMPILER}
  PROPERTIES LABELS install TIMEOUT 600)
