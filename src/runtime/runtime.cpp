#include "runtime/runtime.hpp"

#include "diag/failure.hpp"
#include "diag/survival.hpp"

namespace anyshmem::detail {

State host_state;

namespace {

constexpr std::uint64_t kDeviceWindowKey = std::uint64_t{1} << 56;
constexpr std::uint64_t kHostWindowKey = std::uint64_t{2} << 56;

/// How long a PE that waits for nobody gives its last puts to arrive.
constexpr Seconds kTimeToSettle{5};

/// The last part of the device's window, after the team records and the heap.
Chunk registration_range(const Topology& topology) {
  return {topology.device_team_bytes + round_up(topology.heap_limit, kWindowGranule),
          topology.registration_bytes};
}

/// The launch, with what the bootstrap has shown of this machine's PEs.
Launch with_local_pes(Launch launch, int pe, const Node& node) {
  const std::vector<int>& pes = node.local_pes();
  launch.local_size = std::max(launch.local_size, int(pes.size()));
  if (launch.kind == Launcher::kAlone)
    launch.local_rank = int(std::ranges::find(pes, pe) - pes.begin());
  return launch;
}

bool outlives_connection(int pe, const std::string& detail) {
  if (pe == Channel::kAnyPe) return survival::has_lost_pe();
  return survival::outlives(pe, "has died or is out of reach", detail);
}

}  // namespace

Runtime::Runtime(std::unique_ptr<Meeting> meeting)
    : meeting_(std::move(meeting)),
      platform_(open_platform(settings_, with_local_pes(launch_, bootstrap_.rank(), node_))),
      topology_(bootstrap_, node_, settings_, launch_, *platform_),
      memory_(*platform_, node_, topology_, settings_),
      access_pool_(*platform_, settings_.host_heap),
      recorder_(*platform_, node_, topology_.n_pes,
                settings_.trace_file.empty() ? 0 : settings_.trace_bytes),
      device_space_(make_device_window(), topology_.device_team_bytes, 0, topology_,
                    exposure_.of_arena(device_space_)),
      host_space_(std::make_unique<HostWindow>(node_, kHostWindowKey, topology_.host_team_bytes),
                  topology_.host_team_bytes, kHostWindow, topology_,
                  exposure_.of_arena(host_space_)),
      heap_(window(), {topology_.device_team_bytes, topology_.heap_limit}, topology_.neighbours,
            memory_.allocations(), exposure_.of_heap_chunks(device_space_),
            {topology_.heap_limit_set_by, topology_.keeps_memory,
             registration_range(topology_).end(), exposure_.of_heap_pieces(device_space_)}),
      registrations_(device_space_, registration_range(topology_), heap_, *platform_, node_,
                     kDeviceWindowKey, topology_),
      teams_(topology_, {&device_space_, &host_space_}, {memory_.device(), &memory_.host()}),
      monitor_(memory_.host_status(), Seconds(settings_.stall_report_s)) {
  if (!settings_.trace_file.empty()) {
    timeline_.emplace(settings_.trace_file, bootstrap_, node_, *platform_, recorder_);
  }
  teams_.make_predefined(bootstrap_);
  memory_.publish(window().base(), device_space_.peer_offsets, topology_.paths,
                  teams_.predefined(kDeviceSide), recorder_);
  modules_ = std::make_unique<LoadedModules>(*platform_, memory_.state_for(memory_.device()));
  if (platform_->facts().is_gpu) {
    signals_.emplace(topology_.my_pe,
                     std::span(heap_.base(), settings_.host_heap ? 0 : topology_.heap_limit));
  }
  if (memory_.host().has_proxy) start_proxy();
  connections_.plan_exit(node_);
  installed_.emplace(*this);
  const JobView view{std::bind_front(&Runtime::describe, this),
                     heap_.base(),
                     &teams_,
                     proxy_.get(),
                     &settings_,
                     platform_->facts().multiprocessors,
                     [this](int status, bool is_own) {
                       if (is_own) spread_exit(status);
                       membership_.exit_for_kernel(status);
                     }};
  monitor_.join(view, bootstrap_, host_space_);  // After it, peers may write to us.
  if (Network* network = connections_.network()) {
    network->before_shutdown(std::bind_front(&Runtime::give_up_network, this));
  }
  meeting_->release_closed_streams();
}

// The proxy and the monitor's thread use the job, so they end before it is uninstalled.
Runtime::~Runtime() {
  failure::set_abort_hooks({});
  monitor_.close();
  if (Network* network = connections_.network()) network->before_shutdown({});
  exposure_.stop();
  survival::set_loss_hook({});
  proxy_.reset();
  if (timeline_) timeline_->salvage();
  if (monitor_.has_lost_pe() || survival::has_lost_pe()) connections_.abandon();
}

Runtime::Installed::Installed(Runtime& runtime) {
  current = &runtime;
  host_state = runtime.memory_.state_for(&runtime.memory_.host());
  failure::AbortHooks abort_hooks;
  abort_hooks.stop = [&runtime](const std::string& cause) {
    if (!cause.empty()) runtime.node_.announce_failure(cause);
    runtime.monitor_.stop_kernels();
    if (runtime.proxy_ != nullptr) runtime.proxy_->abandon();
  };
  if (runtime.platform().facts().is_gpu) abort_hooks.await_kernels = runtime.kernel_waiter();
  if (runtime.timeline_) abort_hooks.salvage = [&runtime] { runtime.timeline_->salvage(); };
  failure::set_abort_hooks(std::move(abort_hooks));
  if (runtime.proxy_ != nullptr && runtime.network_outlives_pes()) {
    survival::set_loss_hook(std::bind_front(&Proxy::lose, runtime.proxy_.get()));
  }
}

Runtime::Installed::~Installed() {
  failure::set_abort_hooks({});
  survival::set_loss_hook({});
  host_state = {};
  current = nullptr;
}

std::string Runtime::describe(std::uintptr_t address) const {
  std::string known = registrations_.describe(address);
  if (known.empty() && extension_ != nullptr) known = extension_->describe(address);
  return known.empty() ? heap_.describe(address) : known;
}

std::unique_ptr<Window> Runtime::make_device_window() {
  const std::uint64_t bytes = registration_range(topology_).end();
  if (settings_.host_heap && platform_->facts().is_gpu) {
    return std::make_unique<HostWindow>(node_, kDeviceWindowKey, bytes, platform_.get());
  }
  return platform_->make_window(node_, kDeviceWindowKey, bytes, !topology_.neighbours.empty());
}

std::shared_ptr<void> Runtime::keep_window() const {
  // In this order, since the window needs the platform to unmap itself.
  using Kept = std::pair<std::shared_ptr<Platform>, std::shared_ptr<Window>>;
  return std::make_shared<Kept>(platform_, device_space_.window);
}

std::function<void()> Runtime::kernel_waiter() const {
  return [platform = platform_] { platform->synchronize(); };
}

std::byte* Runtime::locate(int pe, std::uint64_t offset, std::uint64_t bytes) const {
  const Space& space = (offset & kHostWindow) != 0 ? host_space_ : device_space_;
  offset &= ~kHostWindow;
  const auto within = [&](Chunk chunk) {
    return offset >= chunk.offset && offset - chunk.offset <= chunk.bytes &&
           bytes <= chunk.bytes - (offset - chunk.offset);
  };
  const bool is_symmetric = &space == &device_space_ &&
                            (within(heap_.committed()) || (within(registrations_.range()) &&
                                                           registrations_.holds({offset, bytes})));
  const bool in_arena = pe == topology_.my_pe && within({0, space.arena.committed()});
  return is_symmetric || in_arena ? space.target(pe, offset).direct : nullptr;
}

void Runtime::start_proxy() {
  proxy_access_ =
      platform_->make_proxy_access({host_space_.window->base(), topology_.host_team_bytes});

  const std::shared_ptr<void> gpu = platform_->make_current();  // A network may look at it.
  ProxyConfig config;
  config.my_pe = topology_.my_pe;
  config.n_pes = topology_.n_pes;
  if (topology_.uses_proxies)
    connections_.open_network(node_, platform_->facts(), outlives_connection);
  config.bootstrap = &bootstrap_;
  config.network = connections_.network();
  for (const auto& [ring, tail] : memory_.rings()) config.rings.push_back({ring, tail});
  config.access = proxy_access_.get();
  config.locate = std::bind_front(&Runtime::locate, this);
  config.mapped = [this](int pe) { return topology_.paths[pe] == Path::kDirect; };
  config.is_never_exposed = [this, range = registrations_.range()](std::uint64_t offset) {
    return offset - range.offset < range.bytes || !exposure_.covers(offset);
  };
  config.chaos_seed = settings_.chaos_seed;
  config.shares_core = topology_.crowded;
  config.poll_s = settings_.proxy_poll_s;
  config.close_timeout = Seconds(settings_.init_timeout_s);
  config.on_error = [](const std::exception& error) {
    const bool is_peers = dynamic_cast<const PeerLost*>(&error) != nullptr;
    failure::fail_job(concat("proxy: ", error.what()), is_peers ? kPeerFailure : kOwnFailure);
  };
  config.gives_up = [](int pe, std::size_t commands) {
    return survival::outlives(pe, "has been given up", concat(commands, " operations wait for it"));
  };
  config.on_lost_read = std::bind_front(survival::note_lost_read, topology_.my_pe);
  config.on_drop = survival::report_dropped;
  if (timeline_) config.on_work = std::bind_front(&trace::Recorder::add_proxy_work, &recorder_);
  proxy_ = std::make_unique<Proxy>(std::move(config));
  exposure_.start(*proxy_, {&device_space_, &host_space_});
}

void Runtime::give_up_network(const std::string& cause) {
  failure::fail_job(cause);
  try {
    proxy_->close();
  } catch (const Error&) {
    return;  // The failure has stopped it, as intended.
  }
}

void Runtime::expect_losses(std::span<const Target> buffers, std::uint64_t bytes) {
  if (proxy_ == nullptr || !network_outlives_pes()) return;
  expects_losses_ = true;
  for (const Target& buffer : buffers) proxy_->add_expendable(buffer.pe, buffer.offset, bytes);
}

void Runtime::spread_exit(int status) const {
  if (!expects_losses_ || connections_.uses_mpi() || failure::has_failed()) return;
  if (std::ssize(node_.local_pes()) != topology_.n_pes) monitor_.farewells()->announce_exit(status);
}

// Under MPI a masked PE is waited for, since MPI_Finalize would do so anyway.
bool Runtime::if_all_pes_come(const std::function<void()>& step) {
  if (connections_.uses_mpi() ? survival::has_lost_pe() : survival::misses_pe()) return false;
  return survival::unless_pe_is_lost(step);
}

/// Leaves the job alone. The others may still need what this PE has sent, and must not take its end
/// for a death.
void Runtime::depart() {
  if (network_outlives_pes() && monitor_.farewells() != nullptr) {
    if (proxy_ != nullptr) proxy_->settle(kTimeToSettle);
    monitor_.farewells()->announce_departure();
  }
  node_.say_goodbye(true);
}

void Runtime::close(Call call) {
  meeting_->set_call(call);
  platform_->synchronize();
  monitor_.check_kernels();
  if (failure::has_failed()) return;
  monitor_.summarize();
  survival::report();
  const bool have_all_come = if_all_pes_come([&] {
    quiet(HostThread{}, call);
    agree(call, *teams_.world(kHostSide), {Collective::kFinalize}, true);
  });
  if (!have_all_come) return depart();
  if (proxy_ != nullptr) proxy_->close();
  if (survival::has_lost_pe()) return node_.say_goodbye(true);
  if (timeline_) timeline_->finish(call);
  node_.say_goodbye();
  connections_.check_launcher();  // The program may have started another runtime since init.
}

}  // namespace anyshmem::detail
