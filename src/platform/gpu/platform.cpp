// The platform of both kinds of GPU.
#include "platform/platform.hpp"

#include <optional>

#include "platform/gpu/gpu_port.hpp"

namespace anyshmem::detail {
namespace {

using Scope = vendor::Context::Scope;

int choose_device(const Settings& settings, const Launch& launch) {
  int count = 0;
  check_hip(hipGetDeviceCount(&count),
            "no GPU can be used (to run without one, build with --device=cpu)");
  int device = settings.gpu.value_or(launch.local_rank % std::max(count, 1));
  if (vendor::has_chosen_device()) check_hip(hipGetDevice(&device), "cannot tell the GPU in use");
  check_hip(hipSetDevice(device), "cannot use GPU ", device, " of ", count);
  return device;
}

class GpuPlatform final : public Platform {
 public:
  GpuPlatform(const Settings& settings, int device)
      : device_(device), shared_(device, vendor::Context::kShared), stream_(shared_) {
    facts_.is_gpu = true;
    facts_.ordinal = device;
    check_hip(hipDeviceGetPCIBusId(facts_.identity.data(), int(facts_.identity.size()), device),
              "cannot identify the GPU");
    check_hip(hipDeviceGetAttribute(&facts_.multiprocessors, hipDeviceAttributeMultiprocessorCount,
                                    device),
              "cannot count the GPU's multiprocessors");
    std::size_t free = 0;
    std::size_t total = 0;
    check_hip(hipMemGetInfo(&free, &total), "cannot measure the GPU's memory");
    vendor::add_facts(facts_, settings, total);
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }

  std::unique_ptr<Window> make_window(Node& node, std::uint64_t key, std::uint64_t bytes) override {
    return vendor::make_window(shared_, device_, node, key, bytes);
  }

  Pin pin(void* pages, std::size_t bytes) override {
    const Scope scope(shared_);
    check_hip(hipHostRegister(pages, bytes, hipHostRegisterPortable | hipHostRegisterMapped),
              "cannot pin ", format_bytes(bytes), " of host memory");
    Pin pin(pages, [this](void* pinned) {
      const Scope inner(shared_);
      static_cast<void>(hipHostUnregister(pinned));  // Fails only if the context is already lost.
    });
    void* seen_by_gpu = nullptr;
    check_hip(hipHostGetDevicePointer(&seen_by_gpu, pages, 0), "cannot map pinned memory");
    if (seen_by_gpu != pages) throw Error("this GPU cannot use host addresses for pinned memory");
    return pin;
  }

  bool is_host_memory(const void* pointer) override { return vendor::is_host_memory(pointer); }

  bool kernels_reach(const void* pointer) override { return vendor::kernels_reach(pointer); }

  bool shares_atomics(const DeviceIdentity& other, bool in_host_memory) override {
    if (other == facts_.identity) return true;
    int peer = 0;
    if (hipDeviceGetByPCIBusId(&peer, other.data()) != hipSuccess) {
      static_cast<void>(hipGetLastError());  // It is hidden from this process.
      return true;
    }
    return vendor::shares_atomics(device_, peer, in_host_memory);
  }

  void start(bool proxied, Mailbox* mailbox, Vigil* vigil) override {
    // In the program's context, every call blocks while one of its threads sits in a free or a
    // copy behind a waiting kernel. A second context costs 0.1 s and 500 MiB, so only the proxy,
    // which that kernel may be waiting for, is worth it.
    if (proxied) private_.emplace(device_, vendor::Context::kPrivate);
    upload(vigil, Vigil{});
    courier_.emplace(ports_context(), *mailbox, vigil);
  }

  std::unique_ptr<MemoryPort> make_port(std::span<std::byte> plain) override {
    if (!courier_) throw Error("the platform has not been started");
    return std::make_unique<GpuPort>(*this, ports_context(), *courier_, plain);
  }

  void prepare(Module::Symbols (*find)(), const State& state) override {
    const Scope scope(shared_);
    const Module::Symbols symbols = find();
    check_hip(hipError_t(symbols.error), "cannot load the program's GPU code");
    if (state.job != nullptr) vendor::load_kernels(symbols.function);
    upload(symbols.state, state);
  }

  void prepare(void* module, const State& state) override {
    const Scope scope(shared_);
    hipDeviceptr_t address{};
    std::size_t bytes = 0;
    check_hip(
        hipModuleGetGlobal(&address, &bytes, static_cast<hipModule_t>(module), "anyshmem_state"),
        "the module was not built with <rocshmem/rocshmem.hpp>");
    if (bytes != sizeof state) throw Error("the module was built with another version of anyshmem");
    upload(address, state);
  }

  std::shared_ptr<void> make_current() override {
    return shared_.is_current() ? nullptr : std::make_shared<Scope>(shared_);
  }

  void synchronize() override {
    const Scope scope(shared_);
    check_hip(hipDeviceSynchronize(), "a kernel has failed");
  }

 private:
  [[nodiscard]] const vendor::Context& ports_context() const {
    return private_ ? *private_ : shared_;
  }

  template <class T>
  void upload(void* to, const T& value) {
    stream_.copy(to, &value, sizeof value);
    stream_.synchronize();
  }

  int device_;
  DeviceFacts facts_;
  vendor::Context shared_;
  Stream stream_;
  std::optional<vendor::Context> private_;
  std::optional<Courier> courier_;
};

}  // namespace

std::unique_ptr<Platform> open_platform(const Settings& settings, const Launch& launch) {
  return std::make_unique<GpuPlatform>(settings, choose_device(settings, launch));
}

}  // namespace anyshmem::detail
