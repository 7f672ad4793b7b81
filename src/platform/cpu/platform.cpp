// The cpu device: kernels are threads of this process, so there is little to bridge.
#include "platform/platform.hpp"

#include "platform/hip_check.hpp"
#include "platform/host_port.hpp"
#include "platform/host_window.hpp"

namespace anyshmem::detail {
namespace {

class CpuPlatform final : public Platform {
 public:
  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }

  std::unique_ptr<Window> make_window(Node& node, std::uint64_t key, std::uint64_t bytes) override {
    return std::make_unique<HostWindow>(node, key, bytes);
  }
  Pin pin(void* /*pages*/, std::size_t /*bytes*/) override { return {}; }
  bool is_host_memory(const void* /*pointer*/) override { return true; }

  bool kernels_reach(const void* /*pointer*/) override { return true; }
  bool shares_atomics(const DeviceIdentity& /*other*/, bool /*in_host_memory*/) override {
    return true;
  }

  void start(bool /*proxied*/, Mailbox* /*mailbox*/, Vigil* /*vigil*/) override {}
  std::unique_ptr<MemoryPort> make_port(std::span<std::byte> /*plain*/) override {
    return std::make_unique<HostPort>();
  }

  // Kernels share the host's State.
  void prepare(Module::Symbols (* /*find*/)(), const State& /*state*/) override {}
  void prepare(void* /*module*/, const State& /*state*/) override {}

  std::shared_ptr<void> make_current() override { return {}; }
  void synchronize() override { check_hip(hipDeviceSynchronize(), "a kernel has failed"); }

 private:
  DeviceFacts facts_;
};

}  // namespace

std::unique_ptr<Platform> open_platform(const Settings& /*settings*/, const Launch& /*launch*/) {
  return std::make_unique<CpuPlatform>();
}

}  // namespace anyshmem::detail
