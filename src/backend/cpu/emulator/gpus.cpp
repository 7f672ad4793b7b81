#include "gpus.hpp"

#include <algorithm>
#include <atomic>

#include "config/launch.hpp"
#include "hip_call.hpp"
#include "util/error.hpp"

namespace anyshmem::detail::cpu {
namespace {

int launched_on_machine() {
  try {
    return detect_launch().local_size;
  } catch (const Error&) {  // Init reports bad launcher variables.
    return 1;
  }
}

std::atomic<int>& gpus_on_machine() {
  static std::atomic<int> count = launched_on_machine();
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
