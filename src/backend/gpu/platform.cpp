// The platform of both kinds of GPU.
#include "backend/platform.hpp"
#include "util/version.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "backend/gpu/blockage.hpp"
#include "backend/gpu/gpu_access.hpp"
#include "backend/gpu/pinned.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {
namespace {

using vendor::current_device;
using Scope = vendor::Context::Scope;
using CopyRoute = GpuAccess::CopyRoute;

int count_gpus() {
  int count = 0;
  check_hip(hipGetDeviceCount(&count),
            "no GPU can be used (to run without one, build with --device=cpu)");
  return count;
}

bool is_copy_of(const State& found, const State& state) {
  return found.job == state.job && found.job_serial == state.job_serial &&
         std::ranges::equal(found.peer_offsets, state.peer_offsets) &&
         std::ranges::equal(found.atomic_offsets, state.atomic_offsets);
}

class GpuPlatform final : public Platform {
 public:
  GpuPlatform(const Settings& settings, int device)
      : device_(device),
        wants_second_context_(settings.proxy_context),
        shared_(device, vendor::Context::kShared),
        stream_(shared_) {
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
    facts_.memory_bytes = total;
    vendor::add_facts(facts_, settings, total);
  }

  [[nodiscard]] const DeviceFacts& facts() const override { return facts_; }

  std::unique_ptr<Window> make_window(Node& node, std::uint64_t key, std::uint64_t bytes,
                                      bool shared) override {
    return vendor::make_window(shared_, facts_, node, key, bytes, shared);
  }

  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    return allocate_pinned_pages(shared_, bytes);
  }

  Pin pin(void* pages, std::size_t bytes, PinFor use) override {
    return pin_pages(shared_, pages, bytes, use);
  }

  bool is_host_memory(const void* pointer) override {
    return vendor::memory_of(pointer, device_) <= vendor::Memory::kPinned;
  }

  ProgramAllocation find_allocation(void* address) override {
    shared_.require_no_reset();
    const Scope scope(shared_);
    return vendor::find_allocation(address, device_);
  }

  bool kernels_reach(const void* pointer) override {
    const vendor::Memory kind = vendor::memory_of(pointer, device_);
    if (kind != vendor::Memory::kOtherGpu) return kind != vendor::Memory::kPageable;
    const Scope scope(shared_);
    if (vendor::reaches_other_gpu(pointer)) return true;
    throw Error(pointer, " is in the memory of another GPU, which this PE's GPU ", device_,
                " cannot reach; allocate it on GPU ", device_);
  }

  GpuLink link_to(const DeviceIdentity& other, bool in_host_memory) override {
    if (in_host_memory) return vendor::link_to_host(device_);
    int peer = 0;
    if (!succeeded(hipDeviceGetByPCIBusId(&peer, other.data()))) return GpuLink::kHidden;
    // With our own address, it is another partition of this GPU.
    return peer == device_ ? GpuLink::kHidden : vendor::link_to_gpu(device_, peer);
  }

  void start(bool proxied, Mailbox* mailbox, DeviceWaitState* wait_state) override {
    const ForeignThreadSetup thread_setup;
    const vendor::Obstacles obstacles = vendor::obstacles(device_);
    // A second context costs 0.1 s and 500 MiB, so only the proxy is worth it: the kernel behind
    // which the program's context is blocked may be waiting for the proxy.
    const bool must_not_block = proxied && obstacles.calls_block;
    if (must_not_block && wants_second_context_) open_second_context();

    MailboxClient::Contexts contexts{&access_context()};
    if (must_not_block && (!private_ || obstacles.contexts_take_turns)) {
      contexts = {&shared_, true, private_ ? &*private_ : nullptr};
    }
    const bool copies_wait = obstacles.copies_need_room || contexts.rescue != nullptr;
    route_ = copies_wait ? CopyRoute::kKernelCopies : CopyRoute::kNone;
    proxy_route_ = must_not_block && !private_ ? CopyRoute::kAllCopies : route_;
    shares_stream_ = obstacles.queues_are_few;
    upload(wait_state, DeviceWaitState{});
    mailbox_client_.emplace(contexts, *mailbox, wait_state);
    if (obstacles.calls_block) blockage_.emplace(stream_);
  }

  std::unique_ptr<DeviceAccess> make_access() override { return make_access(route_, {}); }

  std::unique_ptr<DeviceAccess> make_proxy_access(std::span<std::byte> plain) override {
    return make_access(proxy_route_, plain);
  }

  void prepare(Module::Symbols (*find)(), const State& state) override {
    shared_.require_no_reset();
    const Scope scope(shared_);
    const Module::Symbols symbols = find();
    check_hip(hipError_t(symbols.error), "cannot load the program's GPU code");
    if (state.job != nullptr) vendor::load_kernels(symbols.function);
    upload(symbols.state, state);
  }

  void prepare(void* module, const State& state) override {
    const Scope scope(shared_);
    upload(state_of(module), state);
  }

  void prepare_on_stream(void* module, const State& state, void* stream) override {
    const Scope scope(shared_);
    void* address = state_of(module);
    if (queued_state_ == nullptr) queued_state_ = pin_for_good(state);
    check_hip(hipMemcpyAsync(address, queued_state_.get(), sizeof state, hipMemcpyHostToDevice,
                             stream != nullptr ? hipStream_t(stream) : hipStreamPerThread),
              "cannot queue a copy into the module");
  }

  // The handle of an unloaded module cannot be asked safely, and its memory may be gone or have
  // another owner. So this goes by the address, and by what lies there.
  void blank_modules(const State& state) override {
    shared_.require_no_reset();
    const Scope scope(shared_);
    for (std::byte* address : module_states_) {
      if (!is_own_memory(address) || !is_own_memory(address + sizeof state - 1)) continue;
      if (is_copy_of(download<State>(address), state)) upload(address, State{});
    }
  }

  std::shared_ptr<void> make_current() override {
    shared_.require_no_reset();
    return shared_.is_current() ? nullptr : std::make_shared<Scope>(shared_);
  }

  void synchronize() override {
    if (shared_.was_reset()) return;
    const Scope scope(shared_);
    check_hip(hipDeviceSynchronize(), "a kernel has failed");
  }

 private:
  /// Where a module's State lies. Its version is read on our own stream, and in a scope that
  /// keeps that out of the program's captures.
  void* state_of(void* module) {
    hipDeviceptr_t address{};
    std::size_t bytes = 0;
    check_hip(
        hipModuleGetGlobal(&address, &bytes, static_cast<hipModule_t>(module), "anyshmem_state"),
        "the module was not built with anyshmem's headers");
    require_version(download<Version>(address), "the module");
    module_states_.insert(static_cast<std::byte*>(address));
    return address;
  }

  [[nodiscard]] bool is_own_memory(const void* pointer) const {
    return vendor::memory_of(pointer, device_) == vendor::Memory::kOwnGpu;
  }

  /// A graph may copy from it at any later time, so it is never freed. It is blanked instead.
  std::shared_ptr<State> pin_for_good(const State& state) {
    void* memory = nullptr;
    check_hip(hipHostMalloc(&memory, sizeof state, hipHostMallocPortable),
              "cannot allocate pinned host memory");
    return shared_.own(new (memory) State(state), [](State* pinned) { *pinned = State{}; });
  }

  void open_second_context() {
    try {
      private_.emplace(device_, vendor::Context::kPrivate);
    } catch (const Error& error) {
      facts_.remark = concat(error.what(), "; without one, it moves large transfers more slowly");
    }
  }

  std::unique_ptr<DeviceAccess> make_access(CopyRoute route, std::span<std::byte> plain) {
    if (!mailbox_client_) throw Error("the platform has not been started");
    Stream stream = shares_stream_ ? stream_ : Stream(access_context());
    return std::make_unique<GpuAccess>(*this, std::move(stream), *mailbox_client_, route, plain);
  }

  [[nodiscard]] const vendor::Context& access_context() const {
    return private_ ? *private_ : shared_;
  }

  template <class T>
  void upload(void* to, const T& value) {
    stream_.copy(to, &value, sizeof value);
    stream_.synchronize();
  }

  template <class T>
  T download(const void* from) {
    T value{};
    stream_.copy(&value, from, sizeof value);
    stream_.synchronize();
    return value;
  }

  int device_;
  bool wants_second_context_;
  bool shares_stream_ = false;
  CopyRoute route_ = CopyRoute::kNone;
  CopyRoute proxy_route_ = CopyRoute::kNone;
  DeviceFacts facts_;
  vendor::Context shared_;
  Stream stream_;
  std::shared_ptr<State> queued_state_;
  std::set<std::byte*> module_states_;
  std::optional<vendor::Context> private_;
  std::optional<MailboxClient> mailbox_client_;
  std::optional<BlockageHint> blockage_;
};

}  // namespace

bool has_chosen_gpu() {
  const ForeignThreadSetup thread_setup;
  count_gpus();
  return vendor::has_chosen_device(true);
}

void choose_gpu(const Settings& settings, const Launch& launch) {
  const ForeignThreadSetup thread_setup;
  const int count = count_gpus();
  const bool assigned = settings.gpu || launch.kind == Launcher::kAnyshmemRun;
  const int device = vendor::has_chosen_device(assigned)
                         ? current_device()
                         : settings.gpu.value_or(launch.local_rank % std::max(count, 1));
  check_hip(hipSetDevice(device), "cannot use GPU ", device, " of ", count);
}

std::unique_ptr<Platform> open_platform(const Settings& settings, const Launch& launch) {
  choose_gpu(settings, launch);
  const ForeignThreadSetup thread_setup;
  return std::make_unique<GpuPlatform>(settings, current_device());
}

}  // namespace anyshmem::detail
