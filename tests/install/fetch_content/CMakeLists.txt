cmake_minimum_required(VERSION 3.25)
project(ring CXX)

include(FetchContent)
FetchContent_Declare(anyshmem GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(anyshmem)

anyshmem_add_program(ring cpu ../ring.cpp)
add_dependencies(ring-cpu anyshmem::run)
