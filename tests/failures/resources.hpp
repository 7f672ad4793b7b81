// Running out of things, and not leaking them.
#pragma once

#include <dirent.h>
#include <malloc.h>

#include <array>

#include "waiting.hpp"

namespace scenarios {

/// With a cap of 64 MiB.
inline void exhaust_heap() {
  long* words = start();
  void* first = rocshmem_malloc(40 << 20);
  REQUIRE(first != nullptr && rocshmem_malloc(30 << 20) == nullptr);
  tell_error();
  REQUIRE(rocshmem_calloc(std::size_t{1} << 40, std::size_t{1} << 40) == nullptr);
  rocshmem_free(first);
  REQUIRE(rocshmem_malloc(60 << 20) != nullptr);
  rocshmem_long_p(words, 1, (rocshmem_my_pe() + 1) % rocshmem_n_pes());
  rocshmem_barrier_all();
  REQUIRE(read_word(words) == 1);
  rocshmem_finalize();
}

inline void exhaust_teams() {
  start();
  const auto split = [](rocshmem_team_t* team) {
    return rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 1, nullptr, 0, team);
  };
  rocshmem_team_t kept = ROCSHMEM_TEAM_INVALID;
  rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
  REQUIRE(split(&kept) == 0);
  int made = 1;
  while (split(&team) == 0) ++made;
  REQUIRE(team == ROCSHMEM_TEAM_INVALID);
  rocshmem_team_destroy(kept);
  REQUIRE(split(&team) == 0);
  tell("made " + std::to_string(made) + " teams");
  rocshmem_finalize();
}

inline void too_many_pes() {
  rocshmem_uniqueid_t id{};
  REQUIRE(rocshmem_get_uniqueid(&id) == 0 && join_by_id(0, 65'537, id) != 0);
  tell_error();
  REQUIRE(join_by_id(0, 1, id) == 0);
  rocshmem_finalize();
}

/// One life of a job, which leaves an allocation, a team and a context for finalize.
inline void live_once() {
  long* words = start();
  rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
  rocshmem_ctx_t ctx = ROCSHMEM_CTX_INVALID;
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, rocshmem_n_pes(), nullptr, 0, &team);
  rocshmem_team_create_ctx(team, 0, &ctx);
  rocshmem_ctx_long_atomic_inc(ctx, words, 0);
  rocshmem_barrier_all();
  launch(barrier_kernel, 1, 2);
  rocshmem_free(rocshmem_malloc(16 << 20));
  await_kernels();
  const long count = rocshmem_long_g(words, 0);
  REQUIRE(count == rocshmem_n_pes() || anyshmem::last_error() != nullptr);
  rocshmem_finalize();
}

inline long count_entries(const char* path) {
  DIR* folder = ::opendir(path);
  REQUIRE(folder != nullptr);
  long count = 0;
  while (::readdir(folder) != nullptr) ++count;
  ::closedir(folder);
  return count;
}

inline void tell_usage() {
  long pages = 0;
  std::FILE* file = std::fopen("/proc/self/statm", "r");
  std::array<char, 32> text{};
  REQUIRE(file != nullptr && std::fgets(text.data(), text.size(), file) != nullptr);
  REQUIRE(std::fclose(file) == 0 && (pages = std::strtol(text.data(), nullptr, 10)) > 0);
  const struct mallinfo2 heap = ::mallinfo2();
  std::size_t free = 0;
  std::size_t total = 0;
  REQUIRE(hipMemGetInfo(&free, &total) == hipSuccess);
  tell("uses descriptors=" + std::to_string(count_entries("/proc/self/fd")) +
       " threads=" + std::to_string(count_entries("/proc/self/task")) +
       " addresses=" + std::to_string(pages * ::getpagesize()) + " malloc=" +
       std::to_string(heap.uordblks + heap.hblkhd) + " device=" + std::to_string(total - free));
}

/// Tells what the process uses after a tenth of the cycles, and after all.
inline void cycles() {
  const int count = number(arguments[0]);
  for (int cycle = 1; cycle <= count; ++cycle) {
    live_once();
    if (cycle != count / 10 && cycle != count) continue;
    ::usleep(200'000);  // For the peer's finalize, and for joined threads to leave /proc.
    tell_usage();
    ::usleep(200'000);
  }
}

/// Goes through every phase of a job again and again, until a PE is killed.
inline void churn() {
  tell("is ready as process " + std::to_string(::getpid()));
  while (anyshmem::last_error() == nullptr) live_once();
  tell_error();
}

}  // namespace scenarios
