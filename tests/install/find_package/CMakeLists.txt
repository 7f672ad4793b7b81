cmake_minimum_required(VERSION 3.25)
project(ring CXX)
find_package(anyshmem 0.1 REQUIRED)

foreach(device ${ANYSHMEM_DEVICES})
  anyshmem_add_program(ring ${device} ../ring.cpp)
endforeach()
