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
# The projects are to find the HIP that this build found.
set(rocm "")
if("hip" IN_LIST ANYSHMEM_DEVICES)
  cmake_path(GET ANYSHMEM_HIP_HEADERS PARENT_PATH rocm)
endif()
anyshmem_add_shell_tests(install install.sh SKIP "^(${absent})_"
  ENVIRONMENT SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} "DEVICES=${devices}"
              NVCC=${ANYSHMEM_cuda_COMPILER} HIPCC=${ANYSHMEM_hip_COMPILER} ROCM_PATH=${rocm}
  PROPERTIES LABELS install TIMEOUT 600)
