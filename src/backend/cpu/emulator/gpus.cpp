#include "gpus.hpp"

#include <algorithm>
#include <atomic>

#include "hip_call.hpp"

namespace anyshmem::detail::cpu {
namespace {

std::atomic<int>& gpus_on_machine() {
  static std::atomic<int> count = launch_or_alone().local_size;
  return count;
}

}  // namespace

int gpu_count() {
  const std::vector<int>& visible = configuration().visible_gpus;
  return visible.empty() ? gpus_on_machine().load() : static_cast<int>(visible.size());
}

void provide_gpus(int count) { gpus_on_machine() = std::max(gpus_on_machine().load(), count); }

void require_gpu(int ordinal) {
  require(ordinal >= 0 && ordinal < gpu_count(), hipErrorInvalidDevice);
}

int gpu_number(int ordinal) {
  require_gpu(ordinal);
  const std::vector<int>& visible = configuration().visible_gpus;
  return visible.empty() ? ordinal : visible[ordinal];
}

std::optional<int>& chosen_gpu() {
  static thread_local std::optional<int> ordinal;
  return ordinal;
}

}  // namespace anyshmem::detail::cpu
