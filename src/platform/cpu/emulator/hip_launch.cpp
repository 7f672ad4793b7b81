// HIP's calls that launch kernels and size their grids.
#include <map>
#include <mutex>

#include "failure.hpp"
#include "grid.hpp"
#include "streams.hpp"

namespace anyshmem::detail::cpu {
namespace {

class Binders {
 public:
  void add(const void* kernel, Binder binder) {
    const std::lock_guard lock(mutex_);
    binders_[kernel] = binder;
  }

  Binder of(const void* kernel) {
    const std::lock_guard lock(mutex_);
    if (const auto found = binders_.find(kernel); found != binders_.end()) return found->second;
    // A GPU would run this launch, so the error code alone would be a riddle.
    report(
        "a kernel's parameters are unknown, as its address lost its type on the way to the launch; "
        "pass the kernel itself, or cast it by name in a file that anyshmem-c++ compiles");
    throw Refusal{hipErrorInvalidDeviceFunction};
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Binder> binders_;
};

Binders& binders() {
  static auto* const instance = new Binders;  // Static destructors may launch kernels.
  return *instance;
}

bool fits(dim3 extent, dim3 limit) {
  return extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z && volume(extent) != 0;
}

void enqueue(const std::shared_ptr<const Closure>& kernel, const Geometry& geometry,
             hipStream_t stream, bool cooperative) {
  require(fits(geometry.grid, {kMaxGridWidth, kMaxGridHeight, kMaxGridHeight}) &&
              fits(geometry.block, {kMaxGroupSize, kMaxGroupSize, kMaxGroupSize}) &&
              volume(geometry.block) <= kMaxGroupSize,
          hipErrorInvalidConfiguration);
  require(geometry.shared_bytes <= kMaxSharedBytes);
  require(!cooperative || volume(geometry.grid) <= configuration().resident_groups,
          hipErrorCooperativeLaunchTooLarge);
  submit(stream, [=] { Grid(*kernel, geometry, cooperative).run(); });
}

hipError_t launch_untyped(const void* kernel, void** arguments, const Geometry& geometry,
                          hipStream_t stream, bool cooperative) {
  return hip_call([&] {
    require(kernel != nullptr, hipErrorInvalidDeviceFunction);
    const std::shared_ptr<const Closure> closure(binders().of(kernel)(kernel, arguments));
    require(closure != nullptr);
    enqueue(closure, geometry, stream, cooperative);
  });
}

}  // namespace

Closure::~Closure() = default;

void register_kernel(const void* kernel, Binder binder) { binders().add(kernel, binder); }

hipError_t launch(Closure* closure, const Geometry& geometry, hipStream_t stream) {
  std::unique_ptr<const Closure> owned(closure);
  return hip_call([&] { enqueue(std::move(owned), geometry, stream, false); });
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
