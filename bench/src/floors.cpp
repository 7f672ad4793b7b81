// What the hardware needs for the least that each small operation must do, with no library in it.

#include <cstdint>
#include <memory>

#include "case.hpp"
#include "workspace.hpp"

namespace bench {
namespace {

/// Two work-groups take turns to count, with nothing ordered.
__global__ void flag_round_trips(Word* word, int iterations) {
  volatile Word* flag = word;
  for (Word turn = blockIdx.x; turn < 2 * static_cast<Word>(iterations); turn += 2) {
    while (*flag != turn) {
    }
    *flag = turn + 1;
  }
}

__global__ void stores_and_fences(Word* word, int iterations) {
  for (int i = 1; i <= iterations; ++i) {
    *static_cast<volatile Word*>(word) = i;
    __threadfence();
  }
}

__global__ void atomic_adds(Word* word, int iterations) {
  for (Word i = 0; i < static_cast<Word>(iterations); ++i) {
    if (atomicAdd(word, Word{1}) != i) return;
  }
}

/// Each work-group of the kernel raises the word by one in each iteration.
template <void (*kKernel)(Word*, int), int kGroups>
Trial on_first_pe(Workspace& space, std::size_t bytes) {
  const auto expected = std::make_shared<std::uint64_t>();
  const auto run = [=, &space](int iterations) {
    *expected = static_cast<std::uint64_t>(iterations) * kGroups;
    void* word = &space.words()->signal;
    void* arguments[] = {static_cast<void*>(&word), &iterations};
    return space.time_stream([&] {
      if (space.pe != 0) return;
      HIP_CHECK(hipLaunchCooperativeKernel(kKernel, dim3(kGroups), dim3(1), arguments, 0,
                                           space.stream()));
    });
  };
  return {{kGroups, 1}, bytes, run, [=, &space] {
            return space.pe != 0 || space.read_words().signal == *expected;
          }};
}

}  // namespace

std::vector<Case> floor_cases() {
  const auto word = [](const char* name, const char* description, auto prepare) {
    return Case{name, description, Unit::kMicroseconds, Sizes::kHeadlineOnly, {8}, prepare};
  };
  return {
      word("floor_flag", "a bare flag's round trip between two work-groups",
           on_first_pe<flag_round_trips, 2>),
      word("floor_store", "a bare store and fence", on_first_pe<stores_and_fences, 1>),
      word("floor_atomic", "a bare atomic add", on_first_pe<atomic_adds, 1>),
  };
}

}  // namespace bench
