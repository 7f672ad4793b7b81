// What the scenarios share: joining a job, talking to the driver, and running on either side.
#pragma once

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <rocshmem/rocshmem.hpp>
#include <string>

namespace scenarios {

using namespace rocshmem;

/// The status of a scenario that saw something wrong itself.
inline constexpr int kWrong = 99;
inline constexpr int kWords = 64;

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::printf("wrong: %s\n", what);
  static_cast<void>(std::fflush(stdout));
  std::_Exit(kWrong);
}
#define REQUIRE(...) ::scenarios::require(__VA_ARGS__, #__VA_ARGS__)

/// The command line after the scenario's name.
inline char** arguments = nullptr;

inline bool has(const char* word) {
  for (char** argument = arguments; *argument != nullptr; ++argument) {
    if (std::strcmp(*argument, word) == 0) return true;
  }
  return false;
}

inline int number(const char* text) { return static_cast<int>(std::strtol(text, nullptr, 10)); }

/// The PE's number in its first job. Without a launcher, the driver sets these variables itself.
inline int first_rank() {
  static const char* const given = std::getenv("SCENARIO_PE");
  static const int rank = given != nullptr ? number(given) : rocshmem_my_pe();
  return rank;
}

inline void tell(const std::string& text) {
  std::printf("PE %d %s\n", first_rank(), text.c_str());
  static_cast<void>(std::fflush(stdout));
}

inline int join_by_id(int rank, int size, const rocshmem_uniqueid_t& id) {
  rocshmem_init_attr_t attr{};
  REQUIRE(rocshmem_set_attr_uniqueid_args(rank, size, &id, &attr) == 0);
  return rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr);
}

/// The id that the scenario `make_id` has left in the working folder.
inline rocshmem_uniqueid_t saved_id() {
  rocshmem_uniqueid_t id{};
  std::FILE* file = std::fopen("id", "rb");
  REQUIRE(file != nullptr && std::fread(&id, sizeof id, 1, file) == 1 && std::fclose(file) == 0);
  return id;
}

inline void join() {
  constexpr int kCouldNotJoin = 70;
  if (const char* size = std::getenv("SCENARIO_PES")) {
    if (join_by_id(first_rank(), number(size), saved_id()) != 0) std::exit(kCouldNotJoin);
  } else {
    rocshmem_init();
  }
}

/// Joins the job, and makes its first allocation.
inline long* start() {
  join();
  return static_cast<long*>(rocshmem_calloc(kWords, sizeof(long)));
}

/// Sleeps until the driver makes a file of this name.
inline void await_cue(const char* cue) {
  while (::access(cue, F_OK) != 0) ::usleep(5000);
}

inline long read_word(const long* word) {
  long value = 0;
  REQUIRE(hipMemcpy(&value, word, sizeof value, hipMemcpyDefault) == hipSuccess);
  return value;
}

inline void write_word(long* word, long value) {
  REQUIRE(hipMemcpy(word, &value, sizeof value, hipMemcpyDefault) == hipSuccess);
  REQUIRE(hipStreamSynchronize(nullptr) == hipSuccess);
}

/// A kernel that the library has ended must leave the device usable.
inline void await_kernels() { REQUIRE(hipDeviceSynchronize() == hipSuccess); }

template <class... Parameters, class... Values>
void launch(void (*kernel)(Parameters...), int groups, int threads, Values... values) {
  hipLaunchKernelGGL(kernel, dim3(groups), dim3(threads), 0, nullptr, values...);
  REQUIRE(hipGetLastError() == hipSuccess);
}

/// A static object that is older than the job, so its step comes late in the process's exit.
inline struct LastStep {
  void (*step)() = nullptr;
  ~LastStep() {
    if (step != nullptr) step();
  }
} at_the_end;

inline void tell_error() {
  const char* error = anyshmem::last_error();
  tell(error != nullptr ? std::string("error: ") + error : "no error");
}

}  // namespace scenarios
