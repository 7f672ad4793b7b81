#pragma once

#include <anyshmem/abi/entry_points.hpp>
#include <optional>

#include "backend/host_window.hpp"
#include "diag/signals.hpp"
#include "memory/buffers.hpp"
#include "memory/captures.hpp"
#include "memory/heap.hpp"
#include "memory/registrations.hpp"
#include "monitor/monitor.hpp"
#include "proxy/proxy.hpp"
#include "runtime/exposure.hpp"
#include "runtime/job_memory.hpp"
#include "runtime/meeting.hpp"
#include "runtime/modules.hpp"
#include "team/active_sets.hpp"
#include "team/channels.hpp"
#include "team/contexts.hpp"
#include "team/teams.hpp"
#include "trace/timeline.hpp"

namespace anyshmem::detail {

namespace experts {
class Exchanges;
}

/// One job, from init to finalize. Its members are listed in the order in which they come up.
class Runtime {
 public:
  /// Collective. It binds the GPU that the calling thread has chosen, or else chooses one.
  explicit Runtime(std::unique_ptr<Meeting> meeting);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// Collective. Without it, the peers take the destructor for a death.
  void close(Call call);
  /// Runs a step of finalize that waits for all PEs, unless some PE may never come. Returns whether
  /// the step has ended.
  bool if_all_pes_come(const std::function<void()>& step);

  /// Whether the network goes on without a PE.
  [[nodiscard]] bool network_outlives_pes() const { return !connections_.has_mpi_network(); }
  /// Says that this PE can do without the PEs of these buffers, and without what it writes there.
  void expect_losses(std::span<const Target> buffers, std::uint64_t bytes);
  /// Comes before a global exit, and takes it to the machines that a lost PE may have cut off.
  void spread_exit(int status) const;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Membership& membership() const { return membership_; }
  [[nodiscard]] const Connections& connections() const { return connections_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] Platform& platform() const { return *platform_; }
  [[nodiscard]] Window& window() const { return *device_space_.window; }
  [[nodiscard]] const JobMemory& memory() const { return memory_; }
  [[nodiscard]] Proxy* proxy() const { return proxy_.get(); }
  trace::Recorder& recorder() { return recorder_; }
  /// Keeps the window's memory mapped, though of no other use, beyond the destructor.
  [[nodiscard]] std::shared_ptr<void> keep_window() const;
  /// Waits for all kernels. It may be left running, even beyond the destructor.
  [[nodiscard]] std::function<void()> kernel_waiter() const;
  /// Where an address lies, in words.
  [[nodiscard]] std::string describe(std::uintptr_t address) const;
  Space& device_space() { return device_space_; }
  Heap& heap() { return heap_; }
  Registrations& registrations() { return registrations_; }
  LocalBuffers& local_buffers() { return local_buffers_; }
  Teams& teams() { return teams_; }
  ActiveSets& active_sets() { return active_sets_; }
  Channels& channels() { return channels_; }
  Contexts& contexts() { return contexts_; }
  Captures& captures() { return captures_; }
  Monitor& monitor() { return monitor_; }
  LoadedModules& modules() { return *modules_; }

  /// What an interface above the runtime keeps for as long as the job lasts.
  struct Extension {
    virtual ~Extension() = default;
    /// Empty unless it knows more of an address than the heap does.
    [[nodiscard]] virtual std::string describe(std::uintptr_t address) const = 0;
  };
  std::unique_ptr<Extension>& extension() { return extension_; }
  /// Null until a program makes an exchange for its experts.
  std::shared_ptr<experts::Exchanges>& exchanges() { return exchanges_; }

  static inline Runtime* current = nullptr;

 private:
  /// Makes the job visible to calls and to failures, for as long as it lives.
  struct Installed {
    explicit Installed(Runtime& runtime);
    Installed(const Installed&) = delete;
    Installed& operator=(const Installed&) = delete;
    ~Installed();
  };

  std::unique_ptr<Window> make_device_window();
  void start_proxy();
  void depart();
  void give_up_network(const std::string& cause);
  [[nodiscard]] std::byte* locate(int pe, std::uint64_t offset, std::uint64_t bytes) const;

  std::unique_ptr<Meeting> meeting_;
  const Settings& settings_ = meeting_->settings();
  const Launch& launch_ = meeting_->launch();
  Membership& membership_ = meeting_->membership();
  Connections& connections_ = membership_.connections();
  Bootstrap& bootstrap_ = connections_.bootstrap();
  Node& node_ = membership_.node();
  std::shared_ptr<Platform> platform_;
  Topology topology_;
  JobMemory memory_;
  AccessPool access_pool_;
  trace::Recorder recorder_;
  std::optional<trace::Timeline> timeline_;
  Exposure exposure_{*platform_};
  Space device_space_;
  Space host_space_;
  Heap heap_;
  Registrations registrations_;
  LocalBuffers local_buffers_;
  Teams teams_;
  ActiveSets active_sets_{topology_, host_space_, teams_};
  Channels channels_{device_space_, memory_.device(), topology_.own_multiprocessors,
                     topology_.gpu_is_overbooked};
  Contexts contexts_;
  Captures captures_{device_space_.arena};
  std::unique_ptr<DeviceAccess> proxy_access_;
  std::unique_ptr<Proxy> proxy_;
  std::unique_ptr<LoadedModules> modules_;
  std::optional<SignalHandlers> signals_;
  std::atomic<bool> expects_losses_ = false;
  Monitor monitor_;
  std::optional<Installed> installed_;
  std::unique_ptr<Extension> extension_;
  std::shared_ptr<experts::Exchanges> exchanges_;
};

}  // namespace anyshmem::detail
