# As a project has it that counts on ROCm and on hipcc's options.
cmake_minimum_required(VERSION 3.16)
project(ring CXX)
find_package(hip REQUIRED)
find_package(rocshmem 3.3 REQUIRED)

file(WRITE ${PROJECT_BINARY_DIR}/declarations.h
     "#include <rocshmem/rocshmem.hpp>\nrocshmem::rocshmem_team_t no_team = nullptr;\n")
add_executable(ring ../ring.cpp)
target_compile_options(ring PRIVATE -fgpu-rdc --offload-arch=gfx942
                                    -include ${PROJECT_BINARY_DIR}/declarations.h)
target_link_libraries(ring PRIVATE hip::device roc::rocshmem -fgpu-rdc --hip-link
                                   --offload-arch=gfx942)
