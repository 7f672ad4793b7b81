// The host's side of a device. Each shared library links one implementation.
#pragma once

#include <anyshmem/abi/mailbox.hpp>
#include <anyshmem/abi/module.hpp>
#include <anyshmem/abi/report.hpp>
#include <anyshmem/detail/arch/arch.hpp>
#include <array>
#include <memory>
#include <span>

#include "backend/device_access.hpp"
#include "backend/rdma_facts.hpp"
#include "backend/window.hpp"
#include "bootstrap/node.hpp"
#include "config/settings.hpp"

namespace anyshmem::detail {

/// A PCI address as text, and after its end whatever tells the partitions of a GPU apart.
using DeviceIdentity = std::array<char, 32>;

/// What one GPU can do to the heap of another.
enum class GpuLink : std::uint8_t {
  kNone,
  kHidden,   ///< This process cannot ask. A mapping may still work.
  kStores,   ///< Loads and stores, but its atomics are not atomic against the other's.
  kAtomics,  ///< Loads, stores and atomics.
};

struct DeviceFacts {
  bool is_gpu = false;
  int ordinal = -1;                 ///< The GPU's number in this process.
  DeviceIdentity identity{};        ///< Equal for PEs of a machine that share a GPU.
  std::uint64_t heap_capacity = 0;  ///< The most that a heap in the GPU's memory can take.
  std::uint64_t team_capacity = std::uint64_t{1} << 30;  ///< Room for team records.
  int multiprocessors = 0;                               ///< This PE's share of them.
  int percentage = 100;                                  ///< Of the GPU, which that share is.
  /// Whether its windows are reserved addresses, at which the program's memory can be mapped too.
  bool has_virtual_windows = true;
  std::uint64_t memory_bytes = 0;  ///< All of a GPU's.
  RdmaFacts rdma{};
  std::string remark;  ///< What start() had to do without, if anything.
};

/// Keeps memory pinned while it lives.
using Pin = std::shared_ptr<void>;

/// Copies can use any pinned memory. Kernels need to find it at the host's address.
enum class PinFor : bool { kCopies, kKernels };

/// Thread-safe; failures throw Error.
class Platform {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual const DeviceFacts& facts() const = 0;

  /// A window in the device's memory, for this PE's use alone unless `shared`. `key` tells it from
  /// the PE's other windows.
  virtual std::unique_ptr<Window> make_window(Node& node, std::uint64_t key, std::uint64_t bytes,
                                              bool shared) = 0;
  /// Zeroed host memory that kernels reach at the same address, and that neither side caches.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;
  /// Pins page-aligned host memory that is already there.
  virtual Pin pin(void* pages, std::size_t bytes, PinFor use) = 0;
  /// Whether a host thread can load from it.
  virtual bool is_host_memory(const void* pointer) = 0;

  /// The allocation of hipMemCreate that starts at `address`. Throws unless a window can hold it.
  virtual ProgramAllocation find_allocation(void* address) = 0;

  /// Whether a kernel can load from it, which is false for pageable memory. Throws for memory of
  /// another GPU that is out of reach.
  virtual bool kernels_reach(const void* pointer) = 0;
  /// From this GPU to the heap of a PE on another one of this machine.
  virtual GpuLink link_to(const DeviceIdentity& other, bool in_host_memory) = 0;

  /// Call once, before any DeviceAccess is made. If `proxied`, those keep working whatever the
  /// program's threads are blocked in, as far as the GPU allows.
  virtual void start(bool proxied, Mailbox* mailbox, DeviceWaitState* wait_state) = 0;
  /// For the program's own threads.
  virtual std::unique_ptr<DeviceAccess> make_access() = 0;
  /// `plain` is host memory that kernels never see, and the result uses the CPU's loads and stores
  /// on it. Those take effect at once, so a fence does not put them after what is still queued.
  virtual std::unique_ptr<DeviceAccess> make_proxy_access(std::span<std::byte> plain) = 0;

  /// Copies `state` into a translation unit, or into a module that was loaded at run time.
  virtual void prepare(Module::Symbols (*find)(), const State& state) = 0;
  virtual void prepare(void* module, const State& state) = 0;
  /// The same, but the copy is only queued, on a hipStream_t that may be capturing. Null is the
  /// calling thread's stream. One thread at a time may call it, always with the same state.
  virtual void prepare_on_stream(void* module, const State& state, void* stream) = 0;
  /// Takes `state` out of the modules that were given it, of which any may have been unloaded.
  virtual void blank_modules(const State& state) = 0;

  /// Makes this PE's device the calling thread's for as long as the result lives.
  virtual std::shared_ptr<void> make_current() = 0;
  /// Waits for all kernels.
  virtual void synchronize() = 0;
};

template <class T>
std::shared_ptr<T> allocate_pinned(Platform& platform) {
  return std::static_pointer_cast<T>(platform.allocate_pinned(sizeof(T)));
}

/// Whether the calling thread has chosen a GPU. Asking makes no choice, and no context.
bool has_chosen_gpu();

/// Keeps the GPU that the calling thread has chosen, if any, and otherwise chooses for it.
void choose_gpu(const Settings& settings, const Launch& launch);

/// Chooses the GPU too, if that has not been done.
std::unique_ptr<Platform> open_platform(const Settings& settings, const Launch& launch);

}  // namespace anyshmem::detail
