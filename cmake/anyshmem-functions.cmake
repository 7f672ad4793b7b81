# How CMake projects, this one included, build HIP source for a device.
include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/anyshmem-targets-using.cmake)

# Sets `result` to anyshmem-c++'s options for a device.
function(_anyshmem_wrapper_options result device)
  set(options --device=${device})
  if(NOT device STREQUAL "cpu")
    string(TOUPPER ${device} upper)
    list(TRANSFORM ANYSHMEM_${upper}_ARCH PREPEND --gpu= OUTPUT_VARIABLE architectures)
    list(APPEND options --compiler=${ANYSHMEM_${device}_COMPILER} ${architectures})
  endif()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

# Puts anyshmem-c++ in front of the linker of a target that holds HIP sources, and of all that link
# to it. The wrapper adds a device link if it is given relocatable device code.
function(_anyshmem_wrap_linkers)
  get_property(holders GLOBAL PROPERTY ANYSHMEM_HOLDERS)
  set_property(GLOBAL PROPERTY ANYSHMEM_HOLDERS "")
  foreach(holder ${holders})
    get_property(command TARGET ${holder} PROPERTY ANYSHMEM_LINKER)
    set(targets ${holder})
    get_property(type TARGET ${holder} PROPERTY TYPE)
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
      _anyshmem_targets_using(targets ${holder} "INTERFACE_LINK_LIBRARIES;LINK_LIBRARIES")
    endif()
    foreach(target ${targets})
      get_property(launcher TARGET ${target} PROPERTY CXX_LINKER_LAUNCHER)
      if(NOT "--in-front-of-linker" IN_LIST launcher)
        list(TRANSFORM launcher PREPEND --launcher=)
        set_property(TARGET ${target} PROPERTY CXX_LINKER_LAUNCHER
                     ${command} ${launcher} --in-front-of-linker)
      endif()
    endforeach()
  endforeach()
endfunction()

# anyshmem_hip_sources(<target> <device> [NO_REWRITE] <source>...)
#
# Adds HIP sources to a target. To CMake they are C++ and get all of the target's flags; anyshmem-c++
# stands in front of the compiler and hands them to nvcc, hipcc or the cpu device's rewriter. The
# target's other sources go to the host compiler as before. NO_REWRITE promises that the sources have
# neither <<<...>>> nor extern __shared__, so that the cpu device can compile them as they are.
function(anyshmem_hip_sources target device)
  cmake_parse_arguments(PARSE_ARGV 2 arg NO_REWRITE "" "")
  if(NOT TARGET anyshmem_device_${device} AND NOT TARGET anyshmem::${device})
    message(FATAL_ERROR "anyshmem_hip_sources: anyshmem has no device '${device}' here")
  endif()

  foreach(source ${arg_UNPARSED_ARGUMENTS})
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    target_sources(${target} PRIVATE ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES
                                LANGUAGE CXX SKIP_PRECOMPILE_HEADERS ON CXX_SCAN_FOR_MODULES OFF)
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target}
                 APPEND PROPERTY COMPILE_DEFINITIONS ANYSHMEM_HIP_SOURCE)
  endforeach()

  if(TARGET anyshmem_device_${device})
    set(usage anyshmem_device_${device})
  else()
    set(usage anyshmem::device_${device})
  endif()
  # Unlike target_link_libraries, this suits callers of both its plain and its keyword form.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${usage})

  get_target_property(launcher ${target} CXX_COMPILER_LAUNCHER)
  if((device STREQUAL "cpu" AND arg_NO_REWRITE) OR "--in-front-of" IN_LIST launcher)
    return()
  endif()
  _anyshmem_wrapper_options(options ${device})
  set(command $<TARGET_FILE:anyshmem::c++> ${options})
  if(launcher)
    list(TRANSFORM launcher PREPEND --launcher=)
    list(APPEND command ${launcher})
  endif()
  set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER ${command} --in-front-of)
  set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS
    $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:$<TARGET_PROPERTY:CUDA_SEPARABLE_COMPILATION>>>:-rdc=true>)

  # A linker's launcher may hold a generator expression only from CMake 3.27.
  if(TARGET anyshmem-c++)
    add_dependencies(${target} anyshmem-c++)
    get_property(wrapper TARGET anyshmem-c++ PROPERTY RUNTIME_OUTPUT_DIRECTORY)
    string(APPEND wrapper /anyshmem-c++)
  else()
    get_property(wrapper TARGET anyshmem::c++ PROPERTY LOCATION)
  endif()
  set_property(TARGET ${target} PROPERTY ANYSHMEM_LINKER ${wrapper} ${options})
  set_property(GLOBAL APPEND PROPERTY ANYSHMEM_HOLDERS ${target})
  # Who links to the target is known only once the whole project has been read.
  cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL _anyshmem_wrap_linkers)
endfunction()

function(_anyshmem_adopt_now library device)
  _anyshmem_targets_using(targets ${library} INTERFACE_LINK_LIBRARIES)
  foreach(target ${targets})
    get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.(cpp|cc|cxx|cu|hip)$")
    list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
    anyshmem_hip_sources(${target} ${device} ${sources})
  endforeach()
endfunction()

# Has the C++ sources of every target that uses `library` compiled as HIP, unless the project's
# compiler does that already.
function(_anyshmem_adopt_users library device)
  if(NOT CMAKE_CXX_COMPILER MATCHES "(hipcc|anyshmem-c\\+\\+)$")
    # The targets exist only once the whole project has been read.
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                   CALL _anyshmem_adopt_now ${library} ${device})")
  endif()
endfunction()

# anyshmem_add_program(<name> <device> [NO_REWRITE] <source>...)
#
# Makes the executable <name>-<device> from HIP sources, linked to that device's library.
function(anyshmem_add_program name device)
  add_executable(${name}-${device})
  anyshmem_hip_sources(${name}-${device} ${device} ${ARGN})
  target_link_libraries(${name}-${device} PRIVATE anyshmem::${device})
endfunction()
