#include "runtime/membership.hpp"

#include <algorithm>
#include <bit>

#include "backend/platform.hpp"
#include "bootstrap/wire.hpp"
#include "diag/failure.hpp"
#include "diag/global_exit.hpp"
#include "diag/signals.hpp"
#include "diag/survival.hpp"
#include "util/executable.hpp"

namespace anyshmem::detail {
namespace {

constexpr const char* kOneJob =
    "a process is in one job at a time, so finalize first, or use a team";

NodeEvents node_events() {
  NodeEvents events;
  events.died = [](int pe) {
    if (caught_signal() != 0) return;  // The same Ctrl-C is about to end this PE.
    if (survival::outlives(pe, "has died")) return;
    failure::fail_job(concat("PE ", pe, " has died, or exited without finalize"), kPeerFailure, pe);
  };
  events.unreachable = [](int pe, int witness) {
    const std::string detail = concat("its machine no longer answers PE ", witness);
    if (survival::outlives(pe, "is out of reach", detail)) return;
    failure::fail_job(concat("PE ", pe, " is out of reach: ", detail), kPeerFailure, pe);
  };
  events.departed = survival::note_departure;
  events.goes_on = [] { return survival::has_lost_pe() && !failure::has_failed(); };
  events.failed = [](int pe, const std::string& cause) {
    failure::fail_job(concat("PE ", pe, " has failed: ", cause), kPeerFailure, pe);
  };
  events.exit_requested = [](int /*pe*/, int status) {
    failure::begin_exit();
    failure::wind_down();
    exit_for_peer(status, Connections::peer_exit_step(status));
  };
  return events;
}

Connections connect_job(const host::InitOptions& options, const Settings& settings,
                        const Launch& launch, const StallReport& stall) {
  if (options.id != nullptr) failure::set_pe(options.rank);
  // A GPU-aware plug-in makes a context on GPU 0 as it starts, which would pass for a choice.
  const auto choose = [&] {
    if (!settings.binds_late) choose_gpu(settings, launch);
  };
  return {options, settings, launch, stall, choose};
}

}  // namespace

Membership::Membership(const host::InitOptions& options, const Settings& settings,
                       const Launch& launch, const StallReport& stall,
                       std::shared_ptr<Node>& node_to_notify)
    : binds_late_(settings.binds_late && !has_chosen_gpu()),
      connections_(connect_job(options, settings, launch, stall)),
      my_pe_(connections_.bootstrap().rank()) {
  failure::set_pe(my_pe_);
  Bootstrap& bootstrap = connections_.bootstrap();
  require_one_version(bootstrap);
  std::array<std::uint8_t, sizeof(std::uint64_t)> random{};
  fill_random(random);
  peers_ = bootstrap.allgather(
      PeerInfo{std::bit_cast<std::uint64_t>(random), executable_fingerprint(), 0, binds_late_});
  if (const auto busy = std::ranges::find(peers_, 1U, &PeerInfo::is_in_job); busy != peers_.end()) {
    throw Error("PE ", busy - peers_.begin(), " is still in another job; ", kOneJob);
  }
  if (options.id != nullptr) ids_.insert(job_id_at(options.id));
  node_ = std::make_shared<Node>(bootstrap, node_events(), Seconds(settings.init_timeout_s),
                                 StallReport{stall.after, failure::say});
  node_to_notify = this->node_to_notify();
}

// A PE whose init throws must not pass for dead. The socket bootstrap fails the peers' init as
// well, and names the PE that was at fault, which is often a third.
Membership::~Membership() {
  const bool has_failed = std::uncaught_exceptions() > exceptions_;
  if (has_failed && !connections_.has_plugin_bootstrap()) node_->say_goodbye();
}

void Membership::announce_exit(int status) {
  failure::begin_exit();  // First, so that of several PEs that call it, one is sure to get through.
  node_->announce_exit(status);
  failure::wind_down();
}

void Membership::exit(int status) {
  announce_exit(status);
  exit_by_request(status, connections_.exit_step(status));
}

void Membership::exit_for_kernel(int status) {
  announce_exit(status);
  exit_for_peer(status, connections_.exit_step(status));
}

bool Membership::some_pe_binds_late() const {
  return std::ranges::any_of(peers_, &PeerInfo::binds_late);
}

void Membership::require_place(int rank, int size) const {
  if (rank == my_pe_ && size == std::ssize(peers_)) return;
  throw Error("this nested init asks for another job: to be PE ", rank, " of ", size,
              ", while it is PE ", my_pe_, " of ", peers_.size(), "; ", kOneJob);
}

void Membership::confirm(const host::InitOptions& options, const Settings& settings,
                         const StallReport& stall) {
  if (Connections::names_no_job(options)) return;
  // If only the rank differed, some of the others might fit, and would wait for this one.
  if (options.id != nullptr &&
      (ids_.contains(job_id_at(options.id)) || options.size != std::ssize(peers_))) {
    return require_place(options.rank, options.size);
  }
  const Connections connections(options, settings, detect_launch(), stall, [] {});
  Bootstrap& named = connections.bootstrap();
  try {
    require_one_version(named);
  } catch (const JobError& error) {
    throw Error(error.what());  // The running job is not at fault, and goes on.
  }
  PeerInfo ours = peers_[my_pe_];
  ours.is_in_job = 1;
  const std::vector<PeerInfo> peers = named.allgather(ours);
  require_place(named.rank(), named.size());
  const auto other =
      std::ranges::mismatch(peers, peers_, {}, &PeerInfo::process, &PeerInfo::process).in1;
  if (other != peers.end()) {
    throw Error("this nested init asks for another job: one whose PE ", other - peers.begin(),
                " is another process; ", kOneJob);
  }
  if (options.id != nullptr) ids_.insert(job_id_at(options.id));
}

std::optional<int> Membership::first_with_other_executable() const {
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    if (!shares_executable(pe)) return pe;
  }
  return std::nullopt;
}

}  // namespace anyshmem::detail
