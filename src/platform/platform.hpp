// The host's side of a device. Each shared library links one implementation.
#pragma once

#include <anyshmem/core/mailbox.hpp>
#include <anyshmem/core/module.hpp>
#include <array>
#include <memory>
#include <span>

#include "bootstrap/node.hpp"
#include "platform/memory_port.hpp"
#include "platform/window.hpp"
#include "settings/settings.hpp"

namespace anyshmem::detail {

using DeviceIdentity = std::array<char, 32>;

struct DeviceFacts {
  bool is_gpu = false;
  int ordinal = -1;                 ///< The GPU's number in this process.
  DeviceIdentity identity{};        ///< Equal for PEs of a machine that share a GPU.
  std::uint64_t heap_capacity = 0;  ///< The most that a heap in the GPU's memory can take.
  std::uint64_t team_capacity = std::uint64_t{1} << 30;  ///< Room for team records.
  int multiprocessors = 0;                               ///< This PE's share of them.
  bool prepares_late_modules = false;  ///< Whether a Module works from within its constructor.
};

/// Keeps memory pinned while it lives.
using Pin = std::shared_ptr<void>;

/// Thread-safe; failures throw Error.
class Platform {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual const DeviceFacts& facts() const = 0;

  /// A window in the device's memory. `key` tells it from the PE's other windows.
  virtual std::unique_ptr<Window> make_window(Node& node, std::uint64_t key,
                                              std::uint64_t bytes) = 0;
  /// Lets kernels reach page-aligned host memory, at the same address.
  virtual Pin pin(void* pages, std::size_t bytes) = 0;
  /// Whether a host thread can load from it.
  virtual bool is_host_memory(const void* pointer) = 0;

  /// Whether a kernel can load from it.
  virtual bool kernels_reach(const void* pointer) = 0;
  /// False if it is known that this GPU's atomics are not atomic against those of `other`.
  virtual bool shares_atomics(const DeviceIdentity& other, bool in_host_memory) = 0;

  /// Call once, before make_port(). If `proxied`, the ports keep working whatever the program's
  /// threads are blocked in.
  virtual void start(bool proxied, Mailbox* mailbox, Vigil* vigil) = 0;
  /// The port reaches `plain`, which is host memory that kernels never see, with its own hands.
  /// What touches it takes effect at once, so a fence does not put it after what is still queued.
  virtual std::unique_ptr<MemoryPort> make_port(std::span<std::byte> plain) = 0;

  /// Copies `state` into a translation unit, or into a module that was loaded at run time.
  virtual void prepare(Module::Symbols (*find)(), const State& state) = 0;
  virtual void prepare(void* module, const State& state) = 0;

  /// Makes this PE's device the calling thread's for as long as the result lives.
  virtual std::shared_ptr<void> make_current() = 0;
  /// Waits for all kernels.
  virtual void synchronize() = 0;
};

/// Uses the GPU that the calling thread has chosen, if any, and otherwise chooses for it.
std::unique_ptr<Platform> open_platform(const Settings& settings, const Launch& launch);

}  // namespace anyshmem::detail
