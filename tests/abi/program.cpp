// Starts a job, after or before it loads the library that its second argument names.
#include <dlfcn.h>

#include <cstdio>
#include <rocshmem/rocshmem.hpp>
#include <string_view>

int main(int argc, char** argv) {
  const auto load_if = [&](std::string_view when) {
    return argc < 3 || argv[1] != when || dlopen(argv[2], RTLD_NOW) != nullptr;
  };
  if (!load_if("before")) return 2;
  rocshmem::rocshmem_init();
  if (!load_if("after")) return 2;
  rocshmem::rocshmem_finalize();
  return std::puts("done") < 0 ? 2 : 0;
}
