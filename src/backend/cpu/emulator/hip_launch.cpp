// HIP's calls that launch kernels and size their grids.
#include <map>
#include <mutex>
#include <set>

#include "failure.hpp"
#include "grid.hpp"
#include "immortal.hpp"
#include "streams.hpp"
#include "util/error.hpp"
#include "util/per_thread.hpp"

namespace anyshmem::detail::cpu {
namespace {

/// A launch that cannot start, and why.
struct BadLaunch {
  hipError_t code;
  std::string cause;
};

struct EndOfDryRun {};

class Binders {
 public:
  void add(const void* kernel, Binder binder) {
    const std::lock_guard lock(mutex_);
    binders_[kernel] = binder;
  }

  Binder of(const void* kernel) {
    const std::lock_guard lock(mutex_);
    if (const auto found = binders_.find(kernel); found != binders_.end()) return found->second;
    throw BadLaunch{
        hipErrorInvalidDeviceFunction,
        "a kernel's parameters are unknown, as its address lost its type on the way to the launch; "
        "pass the kernel itself, or cast it by name in a file that anyshmem-c++ compiles"};
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Binder> binders_;
};

/// Few programs check a launch's status, so each distinct refusal is also printed, once.
class Refusals {
 public:
  void tell(const std::string& line) {
    const std::lock_guard lock(mutex_);
    if (told_.insert(line).second) report(line);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> told_;
};

void check_extent(const char* what, dim3 extent, dim3 limit, std::uint64_t most) {
  const auto spelled = [](dim3 size) { return concat(size.x, " x ", size.y, " x ", size.z); };
  const auto refuse = [&](const std::string& fault) {
    throw BadLaunch{hipErrorInvalidConfiguration,
                    concat("its ", what, " of ", spelled(extent), " is ", fault)};
  };
  if (extent.x == 0 || extent.y == 0 || extent.z == 0) refuse("empty");
  if (extent.x > limit.x || extent.y > limit.y || extent.z > limit.z) {
    refuse("larger than " + spelled(limit));
  }
  if (volume(extent) > most) refuse(concat("larger than ", most, " in all"));
}

void enqueue(const std::shared_ptr<const Closure>& kernel, const Geometry& geometry,
             hipStream_t stream, bool cooperative) {
  check_extent("grid", geometry.grid, {kMaxGridWidth, kMaxGridHeight, kMaxGridHeight}, UINT64_MAX);
  check_extent("work-group", geometry.block, {kMaxGroupSize, kMaxGroupSize, kMaxGroupSize},
               kMaxGroupSize);
  if (geometry.shared_bytes > kMaxSharedBytes) {
    throw BadLaunch{hipErrorInvalidValue,
                    concat("it asks for ", geometry.shared_bytes,
                           " bytes of dynamic shared memory, and the limit is ", kMaxSharedBytes)};
  }
  if (cooperative && volume(geometry.grid) > configuration().resident_groups) {
    throw BadLaunch{hipErrorCooperativeLaunchTooLarge,
                    concat("it is cooperative and has ", volume(geometry.grid),
                           " work-groups, but ANYSHMEM_CPU_RESIDENT_GROUPS is ",
                           configuration().resident_groups)};
  }
  try {
    submit(stream, [=] { Grid(*kernel, geometry, cooperative).run(); });
  } catch (const Refusal& refusal) {
    throw BadLaunch{refusal.code,
                    concat("its stream cannot take it: ", hipGetErrorString(refusal.code))};
  } catch (const std::exception& error) {
    throw BadLaunch{hipErrorOutOfMemory, error.what()};
  }
}

template <class Body>
hipError_t launch_call(LaunchSite site, Body body) {
  return hip_call([&] {
    try {
      body();
    } catch (const BadLaunch& bad) {
      const std::string place = site.file ? concat(" at ", site.file, ':', site.line) : "";
      immortal<Refusals>().tell(concat("a launch", place, " was refused with ",
                                       hipGetErrorName(bad.code), ": ", bad.cause));
      throw Refusal{bad.code};
    }
  });
}

hipError_t launch_untyped(const void* kernel, void** arguments, const Geometry& geometry,
                          hipStream_t stream, bool cooperative) {
  return launch_call({}, [&] {
    if (kernel == nullptr) throw BadLaunch{hipErrorInvalidDeviceFunction, "its kernel is null"};
    const std::shared_ptr<const Closure> closure(
        per_process<Binders>().of(kernel)(kernel, arguments));
    if (closure == nullptr) throw BadLaunch{hipErrorInvalidValue, "its list of arguments is null"};
    enqueue(closure, geometry, stream, cooperative);
  });
}

}  // namespace

Closure::~Closure() = default;

void register_kernel(const void* kernel, Binder binder) {
  per_process<Binders>().add(kernel, binder);
}

void dry_run(Closure* closure) {
  try {
    closure->run();
  } catch (const EndOfDryRun&) {
    return;
  } catch (...) {
    delete closure;
    throw;
  }
  fail("a kernel ran on the host, since its launch never converted an argument");
}

void end_dry_run() { throw EndOfDryRun{}; }

hipError_t launch(Closure* closure, const Geometry& geometry, hipStream_t stream, LaunchSite site) {
  std::unique_ptr<const Closure> owned(closure);
  return launch_call(site, [&] { enqueue(std::move(owned), geometry, stream, false); });
}

}  // namespace anyshmem::detail::cpu

inline namespace anyshmem_cpu {

using namespace anyshmem::detail::cpu;

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, hipStream_t stream) {
  return launch_untyped(kernel, arguments, {grid, block, shared_bytes}, stream, false);
}

hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                      std::size_t shared_bytes, hipStream_t stream) {
  return launch_untyped(kernel, arguments, {grid, block, shared_bytes}, stream, true);
}

hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value) {
  return hip_call([&] {
    require(kernel != nullptr, hipErrorInvalidDeviceFunction);
    require(attribute != hipFuncAttributeMaxDynamicSharedMemorySize ||
            static_cast<std::size_t>(value) <= kMaxSharedBytes);
  });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, const void* kernel,
                                                        int block_size, std::size_t shared_bytes) {
  return hip_call([&] {
    require(kernel != nullptr, hipErrorInvalidDeviceFunction);
    require(block_size > 0);
    const bool runs = block_size <= int{kMaxGroupSize} && shared_bytes <= kMaxSharedBytes;
    const unsigned share = configuration().resident_groups / configuration().multiprocessors();
    out(groups) = runs ? static_cast<int>(share) : 0;
  });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, const void* kernel,
                                             std::size_t shared_bytes, int block_size_limit) {
  return hip_call([&] {
    require(kernel != nullptr, hipErrorInvalidDeviceFunction);
    require(block_size_limit >= 0 && shared_bytes <= kMaxSharedBytes);
    // Larger work-groups cost more stacks and gain nothing.
    constexpr int kPreferred = 256;
    out(block_size) = block_size_limit == 0 ? kPreferred : std::min(block_size_limit, kPreferred);
    out(grid_size) = static_cast<int>(configuration().resident_groups);
  });
}

}  // namespace anyshmem_cpu
