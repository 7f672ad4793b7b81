# Checks of the code that the GPU compilers make. They need no GPU.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

function(add_isa_test architecture)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "CASES;ENVIRONMENT")
  add_test(NAME isa.${architecture}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/isa_test.py ${arg_CASES})
  set_tests_properties(isa.${architecture} PROPERTIES LABELS isa TIMEOUT 120
                       ENVIRONMENT "ARCHITECTURE=${architecture};${arg_ENVIRONMENT}")
endfunction()

if(TARGET anyshmem_cuda)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/probes.ptx)
  add_custom_command(OUTPUT ${ptx}
                     COMMAND anyshmem-c++ --device=cuda --compiler=${ANYSHMEM_cuda_COMPILER}
                             -arch=sm_90 -ptx -MD -MF ${ptx}.d -o ${ptx}
                             ${CMAKE_CURRENT_SOURCE_DIR}/probes.hip
                     DEPENDS probes.hip anyshmem-c++ DEPFILE ${ptx}.d)
  add_custom_target(isa-probes-cuda ALL DEPENDS ${ptx})
  add_isa_test(sm_90 CASES Primitives Operations ENVIRONMENT PROBES=${ptx})
endif()

# Of the architectures that the library was told to have, those that models.py knows.
list(FILTER ANYSHMEM_HIP_ARCH INCLUDE REGEX "^(gfx90a|gfx942|gfx1100)$")
if(TARGET anyshmem_hip AND ANYSHMEM_HIP_ARCH)
  execute_process(COMMAND ${ANYSHMEM_hip_COMPILER} -print-prog-name=clang-offload-bundler
                  OUTPUT_VARIABLE bundler OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH "${bundler}" bundler)
  cmake_path(GET bundler PARENT_PATH llvm_tools)

  foreach(name probes heavy)
    add_library(isa-${name}-hip MODULE)
    anyshmem_hip_sources(isa-${name}-hip hip ${name}.hip)
    target_compile_options(isa-${name}-hip PRIVATE -O3)  # As hipcc compiles programs.
    set_target_properties(isa-${name}-hip PROPERTIES ANYSHMEM_FULL_BUILD ON)
  endforeach()
  foreach(architecture ${ANYSHMEM_HIP_ARCH})
    add_isa_test(${architecture} ENVIRONMENT LLVM_TOOLS=${llvm_tools}
                 PROBES=$<TARGET_FILE:isa-probes-hip> HEAVY=$<TARGET_FILE:isa-heavy-hip>
                 LIBRARY=$<TARGET_FILE:anyshmem_hip>)
  endforeach()
endif()
