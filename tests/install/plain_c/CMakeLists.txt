# Knows nothing of anyshmem: anyshmem-cc is its compiler.
cmake_minimum_required(VERSION 3.25)
project(ring C)
add_executable(ring ring.c)
