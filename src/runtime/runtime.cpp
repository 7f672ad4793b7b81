#include "runtime/runtime.hpp"

#include <cstring>

#include "diag/failure.hpp"
#include "diag/global_exit.hpp"
#include "transport/shared_memory.hpp"
#include "util/fork.hpp"

namespace anyshmem::detail {

State host_state;

namespace {

constexpr std::uint64_t kDeviceWindowKey = std::uint64_t{1} << 56;
constexpr std::uint64_t kHostWindowKey = std::uint64_t{2} << 56;

/// Whether MPI is about to end this process on behalf of a peer's global exit.
std::atomic<bool> ends_by_mpi{false};
/// Whether the job is all that MPICH's mpirun has started, on one machine. That launcher would take
/// an abort with status 0 for a crash, so each PE then ends by itself.
std::atomic<bool> is_all_of_mpich{false};

NodeEvents node_events() {
  NodeEvents events;
  events.died = [](int pe) {
    if (caught_signal() != 0) return;  // The same Ctrl-C is about to end this PE.
    failure::fail_job(concat("PE ", pe, " has died, or exited without finalize"), kPeerFailure, pe);
  };
  events.failed = [](int pe, const std::string& cause) {
    failure::fail_job(concat("PE ", pe, " has failed: ", cause), kPeerFailure, pe);
  };
  events.exit_requested = [](int /*pe*/, int status) {
    failure::begin_exit();
    failure::wind_down();
    if (!ends_by_mpi) exit_for_peer(status, {});
    if (status == 0 && is_all_of_mpich) exit_for_peer(status, take_leave_of_pmi);
    // Leaving first would make mpirun report an error in place of the status.
    exit_for_peer(status, [] { std::this_thread::sleep_for(std::chrono::seconds(5)); });
  };
  return events;
}

/// The launch, with what the PEs' meeting adds to it.
Launch as_met(Launch launch, int pe, const Node& node) {
  const std::vector<int>& pes = node.local_pes();
  launch.local_size = std::max(launch.local_size, int(pes.size()));
  if (launch.kind == Launcher::kAlone)
    launch.local_rank = int(std::ranges::find(pes, pe) - pes.begin());
  return launch;
}

}  // namespace

Runtime::Runtime(Call call, const Settings& settings, const host::InitOptions& options,
                 std::shared_ptr<Node>& mpi_node)
    : settings_(settings),
      launch_(detect_launch()),
      bootstrap_call_(call.name),
      is_launchers_job_(options.id == nullptr && options.mpi_comm == nullptr),
      bootstrap_(meet(options)),
      membership_(bootstrap_, options),
      shared_node_(open_node(mpi_node)),
      platform_(open_platform(settings_, as_met(launch_, bootstrap_.rank(), node_))),
      topology_(bootstrap_, node_, settings_, launch_, *platform_),
      memory_(*platform_, node_, topology_, settings_),
      access_pool_(*platform_, settings_.host_heap),
      recorder_(*platform_, node_, topology_.n_pes,
                settings_.trace_file.empty() ? 0 : settings_.trace_bytes),
      device_space_(make_device_window(), topology_.device_team_bytes, 0, topology_,
                    exposer(device_space_)),
      host_space_(std::make_unique<HostWindow>(node_, kHostWindowKey, topology_.host_team_bytes),
                  topology_.host_team_bytes, kHostWindow, topology_, exposer(host_space_)),
      heap_(window(), {topology_.device_team_bytes, topology_.heap_limit}, topology_.neighbours,
            memory_.allocations(), exposer(device_space_),
            {topology_.heap_limit_set_by, topology_.keeps_memory}),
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
  ends_by_mpi = network_ != nullptr;
  is_all_of_mpich = launch_.kind == Launcher::kMpich && topology_.machines.size() == 1 &&
                    topology_.n_pes == launch_.size;
  installed_.emplace(*this);
  const JobView view{
      std::bind_front(&Runtime::describe, this), heap_.base(), &teams_, proxy_.get(), &settings_,
      platform_->facts().multiprocessors};
  monitor_.join(view, bootstrap_, host_space_);  // After it, peers may write to us.
  if (network_ != nullptr && topology_.uses_proxies && local_network_ == nullptr) {
    network_->before_shutdown([this] { give_up_network(); });
  }
  if (network_ == nullptr) closed_streams_.reset();
}

// The proxy and the monitor's thread use the job, so they end before it is uninstalled.
Runtime::~Runtime() {
  failure::set_abort_hooks({});
  monitor_.close();
  if (network_ != nullptr) network_->before_shutdown({});
  proxy_.reset();
  if (timeline_) timeline_->salvage();
  // While a Network lives, MPI is not finalized at exit, which would wait for that PE for ever.
  if (monitor_.has_lost_pe()) static_cast<void>(network_.release());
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
}

Runtime::Installed::~Installed() {
  failure::set_abort_hooks({});
  host_state = {};
  current = nullptr;
}

Bootstrap& Runtime::meet(const host::InitOptions& options) {
  const Seconds timeout(settings_.init_timeout_s);
  refuse_separate_mpi_worlds();
  if (options.id != nullptr) {
    JobId id;
    std::memcpy(id.data(), options.id, id.size());
    failure::set_pe(options.rank);
    own_bootstrap_ = bootstrap_by_id(id, options.rank, options.size, timeout, bootstrap_stall());
  } else if (options.mpi_comm != nullptr ||
             (!is_forked_from_job && meets_by_mpi(launch_, settings_))) {
    require_mpi_launcher(launch_);
    // A GPU-aware MPI makes a context on GPU 0 as it starts, which would pass for a choice.
    choose_gpu(settings_, launch_);
    network_ = open_mpi(options.mpi_comm, settings_, bootstrap_stall());
  } else {
    own_bootstrap_ = bootstrap_by_launcher(launch_, timeout, bootstrap_stall());
  }
  Bootstrap& bootstrap = own_bootstrap_ != nullptr ? *own_bootstrap_ : network_->bootstrap();
  failure::set_pe(bootstrap.rank());
  return bootstrap;
}

std::shared_ptr<Node> Runtime::open_node(std::shared_ptr<Node>& mpi_node) {
  auto node = std::make_shared<Node>(bootstrap_, node_events(), Seconds(settings_.init_timeout_s),
                                     StallReport{Seconds(settings_.stall_report_s), failure::say});
  if (own_bootstrap_ == nullptr) mpi_node = node;
  return node;
}

void Runtime::refuse_separate_mpi_worlds() const {
  if (!is_launchers_job_ || launch_.kind != Launcher::kAnyshmemRun || launch_.size == 1) return;
  if (!mpi_was_started()) return;
  throw Error("the program has started MPI, but under anyshmem-run each of the ", launch_.size,
              " PEs has an MPI world of its own; start the job with mpirun or srun");
}

void Runtime::confirm(Call call, const host::InitOptions& options) {
  bootstrap_call_ = call.name;
  membership_.confirm(options, settings_, bootstrap_stall());
  if (options.host_heap && !AccessPool::heap_is_host) {
    throw Error(
        "the job's heap is in GPU memory: call this before any other init, or set "
        "ANYSHMEM_HEAP=host");
  }
}

std::string Runtime::describe(std::uintptr_t address) const {
  const std::string known = extension_ != nullptr ? extension_->describe(address) : "";
  return known.empty() ? heap_.describe(address) : known;
}

StallReport Runtime::bootstrap_stall() {
  return {Seconds(settings_.stall_report_s),
          [this](const std::string& text) { failure::say(concat(bootstrap_call_, ": ", text)); }};
}

std::unique_ptr<Window> Runtime::make_device_window() {
  const std::uint64_t bytes =
      topology_.device_team_bytes + round_up(topology_.heap_limit, kWindowGranule);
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

OnCommit Runtime::exposer(const Space& space) {
  return [this, &space](Chunk chunk) {
    if (proxy_ == nullptr) return;  // start_proxy() catches up.
    try {
      proxy_->expose(space.tag | chunk.offset, space.window->base() + chunk.offset, chunk.bytes);
    } catch (const Error& error) {
      // The peers count on the chunk, and a window that has refused one may serve nobody any more.
      throw JobError(error.what());
    }
  };
}

std::byte* Runtime::locate(int pe, std::uint64_t offset, std::uint64_t bytes) const {
  const Space& space = (offset & kHostWindow) != 0 ? host_space_ : device_space_;
  offset &= ~kHostWindow;
  const auto within = [&](Chunk chunk) {
    return offset >= chunk.offset && offset - chunk.offset <= chunk.bytes &&
           bytes <= chunk.bytes - (offset - chunk.offset);
  };
  const bool in_heap = &space == &device_space_ && within(heap_.committed());
  const bool in_arena = pe == topology_.my_pe && within({0, space.arena.committed()});
  return in_heap || in_arena ? space.target(pe, offset).direct : nullptr;
}

/// MPI serves a job of several machines, and one that pretends to be.
Network* Runtime::proxy_network() {
  if (!topology_.uses_proxies) return nullptr;
  if (topology_.machines.size() == 1 && !settings_.pretends_nodes()) {
    local_network_ = open_shared_memory(bootstrap_, node_);
    return local_network_.get();
  }
  if (network_ == nullptr) {
    network_ = open_mpi_for_job(topology_.my_pe, topology_.n_pes, settings_, bootstrap_stall());
  }
  return network_.get();
}

void Runtime::start_proxy() {
  proxy_access_ =
      platform_->make_proxy_access({host_space_.window->base(), topology_.host_team_bytes});

  ProxyConfig config;
  config.my_pe = topology_.my_pe;
  config.n_pes = topology_.n_pes;
  config.network = proxy_network();
  for (const auto& [ring, tail] : memory_.rings()) config.rings.push_back({ring, tail});
  config.access = proxy_access_.get();
  config.locate = std::bind_front(&Runtime::locate, this);
  config.mapped = [this](int pe) { return topology_.paths[pe] == Path::kDirect; };
  config.transport = local_network_ != nullptr ? TransportKind::kMpi : settings_.transport;
  config.chaos_seed = settings_.chaos_seed;
  config.shares_core = topology_.crowded;
  config.poll_s = settings_.proxy_poll_s;
  config.close_timeout = Seconds(settings_.init_timeout_s);
  config.on_error = [](const std::string& cause) { failure::fail_job("proxy: " + cause); };
  if (timeline_) config.on_work = std::bind_front(&trace::Recorder::add_proxy_work, &recorder_);
  proxy_ = std::make_unique<Proxy>(std::move(config));
  for (const Space* space : {&device_space_, &host_space_}) {
    exposer (*space)({0, space->arena.committed()});
  }
}

void Runtime::give_up_network() {
  failure::fail_job(
      "MPI_Finalize: MPI is finalized while the job's proxy still needs it; "
      "call MPI_Finalize after this library's finalize");
  try {
    proxy_->close();
  } catch (const Error&) {
    return;  // The failure has stopped it, as intended.
  }
}

void Runtime::close(Call call) {
  bootstrap_call_ = call.name;
  platform_->synchronize();
  monitor_.check_kernels();
  if (failure::has_failed()) return;
  monitor_.summarize();
  quiet(HostThread{}, call);
  agree(call, *teams_.world(kHostSide), {Collective::kFinalize}, true);
  if (proxy_ != nullptr) proxy_->close();
  if (timeline_) timeline_->finish(call);
  node_.say_goodbye();
  refuse_separate_mpi_worlds();  // The program may have started MPI after init.
}

void Runtime::exit(int status) {
  failure::begin_exit();  // First, so that of several PEs that call it, one is sure to get through.
  node_.announce_exit(status);
  failure::wind_down();
  if (status == 0 && network_ != nullptr && is_all_of_mpich) {
    exit_by_request(status, take_leave_of_pmi);
  }
  if (network_ == nullptr || topology_.n_pes == 1) exit_by_request(status, {});
  // MPICH's mpirun needs no abort to end the other processes of one machine.
  const bool aborts =
      status != 0 || launch_.kind != Launcher::kMpich || topology_.machines.size() > 1;
  exit_by_request(status, [this, status, aborts] {
    std::this_thread::sleep_for(std::chrono::milliseconds(250));  // For the node's PEs to flush.
    if (aborts) network_->abort(status);
  });
}

}  // namespace anyshmem::detail
