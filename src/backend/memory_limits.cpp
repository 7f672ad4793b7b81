#include "backend/memory_limits.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "backend/host_memory.hpp"

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kNoLimit = ~std::uint64_t{0};

std::uint64_t less_or_zero(std::uint64_t bytes, std::uint64_t taken) {
  return bytes - std::min(bytes, taken);
}

struct Footprint {
  std::uint64_t addresses;
  std::uint64_t own_memory;
};

Footprint footprint() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t shared = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> shared;
  return {mapped * ::getpagesize(), less_or_zero(resident, shared) * ::getpagesize()};
}

std::optional<std::uint64_t> free_addresses() {
  const auto limit = soft_limit(RLIMIT_AS);
  return limit ? std::optional(less_or_zero(*limit, footprint().addresses)) : std::nullopt;
}

/// A PE maps the windows of all `pes`. The program keeps half of the addresses, or less if it has
/// asked for a heap of a certain size.
std::uint64_t addresses_for_each(std::uint64_t pes, const Settings& settings) {
  const auto free = free_addresses();
  if (!free) return kNoLimit;
  const std::uint64_t kept =
      settings.heap_size ? std::min(*free / 4, std::uint64_t{1} << 30) : *free / 2;
  return (*free - kept) / pes;
}

}  // namespace

void MemoryLimits::narrow(const MemoryLimits& other) {
  if (other.heap < heap) {
    heap = other.heap;
    bound = other.bound;
  }
  teams = std::min(teams, other.teams);
  registered = std::min(registered, other.registered);
}

const char* MemoryLimits::name_bound() const {
  switch (bound) {
    case Bound::kSetting: break;
    case Bound::kNvshmemSetting: return "NVSHMEM_MAX_MEMORY_PER_GPU";
    case Bound::kDevice: return "the device";
    case Bound::kMachine: return "the machine's memory";
    case Bound::kCgroup: return "the cgroup's memory limit";
    case Bound::kFileSize: return "ulimit -f";
    case Bound::kAddresses: return "ulimit -v";
  }
  return "ROCSHMEM_HEAP_SIZE";
}

MemoryLimits find_memory_limits(const DeviceFacts& facts, const Settings& settings,
                                std::uint64_t pes) {
  using Bound = MemoryLimits::Bound;
  const bool host_heap = settings.host_heap || !facts.is_gpu;
  // A window in host memory is a file.
  const std::uint64_t file = soft_limit(RLIMIT_FSIZE).value_or(kNoLimit);
  const std::uint64_t addresses = addresses_for_each(pes, settings);
  constexpr std::uint64_t kLeast = 3 * kWindowGranule;
  if (file < kLeast) {
    throw Error("shared memory counts as a file, and a PE needs ", format_bytes(kLeast), " of it",
                limits_behind(EFBIG));
  }
  if (addresses < kLeast) {
    throw Error("too few addresses are left for the memory of ", pes, " PEs",
                limits_behind(ENOMEM));
  }

  MemoryLimits limits;
  limits.teams =
      std::clamp(std::bit_floor(std::min(file, addresses) / 16), kWindowGranule, limits.teams);
  limits.narrow({settings.heap_size.value_or(kNoLimit), Bound::kSetting});
  limits.narrow({settings.most_memory.value_or(kNoLimit), Bound::kNvshmemSetting});
  limits.narrow({round_down(addresses - 2 * limits.teams, kWindowGranule), Bound::kAddresses});
  // Registered memory takes only addresses. Where those are short, most stay with the program.
  const auto set_aside = [&](std::uint64_t memory, std::uint64_t window) {
    const std::uint64_t spare = less_or_zero(window, 2 * limits.teams + limits.heap) / 4;
    const bool can_map = facts.has_virtual_windows && !(facts.is_gpu && host_heap);
    limits.registered = can_map ? round_down(std::min(memory, spare), kWindowGranule) : 0;
  };
  if (!host_heap) {
    limits.narrow({facts.heap_capacity, Bound::kDevice});
    set_aside(facts.memory_bytes, addresses);
    return limits;
  }
  limits.narrow({round_down(file - limits.teams, kWindowGranule), Bound::kFileSize});
  // Host memory is promised lazily and running out kills the process, so each PE gets its share.
  const auto limit = cgroup_memory_limit();
  if (limit) {
    // The group also pays for the processes themselves, and for their page tables.
    const std::uint64_t share = less_or_zero((*limit - *limit / 16) / pes, footprint().own_memory);
    limits.narrow({std::max(round_down(share, kWindowGranule), kWindowGranule), Bound::kCgroup});
  }
  const std::uint64_t memory = std::min(machine_memory_bytes(), limit.value_or(kNoLimit)) / pes;
  limits.narrow({memory, Bound::kMachine});
  set_aside(memory, std::min(file, addresses));
  return limits;
}

std::uint64_t window_alignment(std::uint64_t bytes) {
  const std::uint64_t spare = less_or_zero(free_addresses().value_or(kNoLimit), bytes) / 2;
  return std::clamp(std::bit_floor(std::min(bytes, spare)), kWindowGranule, kMaxAlignment);
}

}  // namespace anyshmem::detail
