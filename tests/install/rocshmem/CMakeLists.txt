# As a project written for rocSHMEM has it.
cmake_minimum_required(VERSION 3.16)
project(ring CXX)
find_package(rocshmem REQUIRED)

add_executable(ring ../ring.cpp)
target_link_libraries(ring roc::rocshmem)
