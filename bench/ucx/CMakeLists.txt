add_library(anyshmem_plain_ucx STATIC plain.cpp)
target_link_libraries(anyshmem_plain_ucx PRIVATE anyshmem_internal anyshmem_use_ucx)

foreach(device ${ANYSHMEM_DEVICES})
  anyshmem_add_program(beside-ucx ${device} NO_REWRITE main.hip)
  target_link_libraries(beside-ucx-${device} PRIVATE anyshmem_plain_ucx)
endforeach()

if(BUILD_TESTING AND TARGET anyshmem_cpu)
  anyshmem_add_job_test(bench.beside_ucx cpu 2 beside-ucx --rounds 5)
  set_tests_properties(bench.beside_ucx.cpu PROPERTIES LABELS ucx ENVIRONMENT
    "ANYSHMEM_TRANSPORT=ucx;ROCSHMEM_BACKEND=ro;UCX_TLS=tcp;UCX_NET_DEVICES=lo")
endif()
