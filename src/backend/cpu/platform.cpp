// The cpu device: kernels are threads of this process, so there is little to bridge.
#include "backend/platform.hpp"

#include "backend/cpu/emulator/gpus.hpp"
#include "backend/cpu_access.hpp"
#include "backend/hip_check.hpp"
#include "backend/host_window.hpp"
#include "backend/program_memory.hpp"

namespace anyshmem::detail {
namespace {

class CpuPlatform final : public Platform {
 public:
  explicit CpuPlatform(int gpu) : gpu_(gpu) {
    check_hip(hipDeviceGetPCIBusId(facts_.identity.data(), int(facts_.identity.size()), gpu),
              "cannot identify the GPU");
    check_hip(
        hipDeviceGetAttribute(&facts_.multiprocessors, hipDeviceAttributeMultiprocessorCount, gpu),
        "cannot count the GPU's multiprocessors");
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }

  std::unique_ptr<Window> make_window(Node& node, std::uint64_t key, std::uint64_t bytes,
                                      bool /*shared*/) override {
    return std::make_unique<HostWindow>(node, key, bytes);
  }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override { return map_zeroed(bytes); }
  Pin pin(void* /*pages*/, std::size_t /*bytes*/, PinFor /*use*/) override { return {}; }
  bool is_host_memory(const void* /*pointer*/) override { return true; }
  ProgramAllocation find_allocation(void* address) override { return allocation_at(address, gpu_); }

  bool kernels_reach(const void* /*pointer*/) override { return true; }
  GpuLink link_to(const DeviceIdentity& other, bool /*in_host_memory*/) override {
    int peer = 0;
    const bool is_visible = succeeded(hipDeviceGetByPCIBusId(&peer, other.data()));
    return is_visible ? GpuLink::kAtomics : GpuLink::kHidden;
  }

  void start(bool /*proxied*/, Mailbox* /*mailbox*/, DeviceWaitState* /*wait_state*/) override {}
  std::unique_ptr<DeviceAccess> make_access() override { return std::make_unique<CpuAccess>(); }
  std::unique_ptr<DeviceAccess> make_proxy_access(std::span<std::byte> /*plain*/) override {
    return make_access();
  }

  // Kernels share the host's State.
  void prepare(Module::Symbols (* /*find*/)(), const State& /*state*/) override {}
  void prepare(void* /*module*/, const State& /*state*/) override {}
  void prepare_on_stream(void* /*module*/, const State& /*state*/, void* /*stream*/) override {}
  void blank_modules(const State& /*state*/) override {}

  std::shared_ptr<void> make_current() override { return {}; }
  void synchronize() override { check_hip(hipDeviceSynchronize(), "a kernel has failed"); }

 private:
  int gpu_;
  DeviceFacts facts_;
};

}  // namespace

bool has_chosen_gpu() { return cpu::chosen_gpu().has_value(); }

void choose_gpu(const Settings& settings, const Launch& launch) {
  cpu::provide_gpus(std::max(launch.local_size, settings.gpu.value_or(0) + 1));
  const int count = cpu::gpu_count();
  const int gpu = cpu::chosen_gpu().value_or(settings.gpu.value_or(launch.local_rank % count));
  check_hip(hipSetDevice(gpu), "cannot use GPU ", gpu, " of ", count);
}

std::unique_ptr<Platform> open_platform(const Settings& settings, const Launch& launch) {
  choose_gpu(settings, launch);
  return std::make_unique<CpuPlatform>(cpu::current_gpu());
}

}  // namespace anyshmem::detail
