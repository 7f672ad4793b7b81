// Lets the code that both kinds of GPU share take the ways that only CUDA needs.
#include <pthread.h>

#include <array>
#include <string_view>
#include <thread>

#include "amd.hpp"
#include "backend/gpu/vendor.hpp"

#undef hipSetDevice

using anyshmem::detail::vendor::Obstacles;

// The linker sends the platform's call of vendor::obstacles() to the second of these.
Obstacles hips_obstacles(int device) asm("__real_" OBSTACLES_SYMBOL);
Obstacles chosen_obstacles(int device) asm("__wrap_" OBSTACLES_SYMBOL);

Obstacles chosen_obstacles(int device) {
  if (!anyshmem::test::amd::machine().has_cudas_obstacles) return hips_obstacles(device);
  return {.calls_block = true, .contexts_take_turns = true};
}

namespace anyshmem::test::amd {
namespace {

bool is_launch_thread() {
  std::array<char, 16> name{};
  return pthread_getname_np(pthread_self(), name.data(), name.size()) == 0 &&
         std::string_view(name.data()) == "anyshmem-launch";
}

}  // namespace

std::atomic<bool>& blocks_launches() {
  static std::atomic<bool> blocks;
  return blocks;
}

/// Every launch begins with this call.
hipError_t set_device(int device) {
  if (blocks_launches() && is_launch_thread()) {
    ++observed().launches_blocked;
    while (blocks_launches()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return hipSetDevice(device);
}

}  // namespace anyshmem::test::amd
