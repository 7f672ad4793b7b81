foreach(command c++ cc)
  add_test(NAME tools.${command}.help COMMAND anyshmem-${command} --help)
  set_tests_properties(tools.${command}.help PROPERTIES
                       PASS_REGULAR_EXPRESSION "^Usage: anyshmem-" TIMEOUT 10)
endforeach()

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT device STREQUAL cpu)
    add_executable(hip_names-${device})
    anyshmem_hip_sources(hip_names-${device} ${device} hip_names.hip)
    add_test(NAME tools.hip_names.${device} COMMAND hip_names-${device})
    set_tests_properties(tools.hip_names.${device} PROPERTIES LABELS gpu TIMEOUT 60)
  endif()
endforeach()
