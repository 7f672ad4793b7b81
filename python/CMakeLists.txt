# The Python package. pip builds it through scikit-build-core, which installs the whole project
# inside the package. In an ordinary build, the target "python" lays it out in <build>/python.
option(ANYSHMEM_PYTHON "Build the Python package by default, and fail if that cannot be done" OFF)
if(ANYSHMEM_PYTHON OR SKBUILD)
  set(required REQUIRED)
elseif(BUILD_TESTING AND NOT ANYSHMEM_SANITIZE)
  set(required QUIET)
  set(exclusion EXCLUDE_FROM_ALL)
else()
  return()
endif()

set(Python_FIND_UNVERSIONED_NAMES FIRST)
find_package(Python 3.10 ${required} COMPONENTS Interpreter Development.Module GLOBAL)
if(NOT Python_FOUND)
  return()
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG ${required} HINTS ${nanobind_folder})
if(NOT nanobind_FOUND)
  return()
endif()
if(exclusion)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()
add_custom_target(python)
add_dependencies(python anyshmem-run anyshmem-c++ anyshmem-info)
if(TARGET bitcode)
  add_dependencies(python bitcode)
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/anyshmem)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS anyshmem/*.py anyshmem/*.pyi anyshmem/py.typed anyshmem/deep_ep)
foreach(file ${files} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib
             ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/examples)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

foreach(device ${ANYSHMEM_DEVICES})
  if(NOT TARGET anyshmem_${device})
    continue()
  endif()
  set(target anyshmem_python_${device})
  nanobind_add_module(${target} NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN anyshmem_${device}
    src/array.cpp src/atomics.cpp src/collectives.cpp src/cupy.cpp src/experts.cpp src/module.cpp
    src/operand.cpp src/pool.cpp src/results.cpp src/session.cpp src/stream.cpp src/team.cpp
    src/transfers.cpp src/waits.cpp)
  target_compile_definitions(${target} PRIVATE ANYSHMEM_MODULE_NAME=_${device})
  target_include_directories(${target} SYSTEM PRIVATE ../third_party/dlpack/include)
  target_link_libraries(${target} PRIVATE anyshmem_${device} Threads::Threads)
  # Keeps the static CUDA runtime apart from the one that PyTorch has loaded.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME _${device} LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(python ${target})

  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION .)
  endif()
endforeach()

if(SKBUILD)
  install(DIRECTORY ../examples DESTINATION . PATTERN CMakeLists.txt EXCLUDE
          PATTERN __pycache__ EXCLUDE)
endif()
