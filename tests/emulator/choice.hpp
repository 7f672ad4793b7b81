#pragma once

#include <gtest/gtest.h>

#include <rocshmem/rocshmem.hpp>

#include <cstdlib>
#include <optional>
#include <string>
#include <thread>

namespace anyshmem::test {

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    EXPECT_EQ(setenv(name, value.c_str(), 1), 0);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { EXPECT_EQ(unsetenv(name_), 0); }

 private:
  const char* name_;
};

/// Runs a job on a new thread, which has made no choice of its own but for `chosen`.
inline int gpu_after_init(std::optional<int> chosen) {
  int gpu = -1;
  std::thread([&] {
    EXPECT_EQ(chosen ? hipSetDevice(*chosen) : hipSuccess, hipSuccess);
    rocshmem::rocshmem_init();
    EXPECT_EQ(hipGetDevice(&gpu), hipSuccess);
    rocshmem::rocshmem_finalize();
  }).join();
  return gpu;
}

}  // namespace anyshmem::test
