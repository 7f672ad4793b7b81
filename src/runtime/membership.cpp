#include "runtime/membership.hpp"

#include <algorithm>
#include <bit>

#include "bootstrap/wire.hpp"
#include "transport/network.hpp"
#include "util/executable.hpp"

namespace anyshmem::detail {
namespace {

constexpr const char* kOneJob =
    "a process is in one job at a time, so finalize first, or use a team";

JobId id_of(const host::InitOptions& options) {
  JobId id{};
  std::copy_n(options.id, id.size(), id.begin());
  return id;
}

}  // namespace

void require_mpi_launcher(const Launch& launch) {
  if (launch.kind != Launcher::kAnyshmemRun || launch.size == 1) return;
  throw Error(
      "a program that passes a communicator must be started by mpirun or srun, not by "
      "anyshmem-run");
}

Membership::Membership(Bootstrap& bootstrap, const host::InitOptions& options)
    : my_pe_(bootstrap.rank()) {
  std::array<std::uint8_t, sizeof(std::uint64_t)> random{};
  fill_random(random);
  peers_ = bootstrap.allgather(
      PeerInfo{std::bit_cast<std::uint64_t>(random), executable_fingerprint(), 0});
  if (const auto busy = std::ranges::find(peers_, 1U, &PeerInfo::is_in_job); busy != peers_.end()) {
    throw Error("PE ", busy - peers_.begin(), " is still in another job; ", kOneJob);
  }
  if (options.id != nullptr) ids_.insert(id_of(options));
}

void Membership::require_place(int rank, int size) const {
  if (rank == my_pe_ && size == std::ssize(peers_)) return;
  throw Error("this nested init asks for another job: to be PE ", rank, " of ", size,
              ", while it is PE ", my_pe_, " of ", peers_.size(), "; ", kOneJob);
}

void Membership::confirm(const host::InitOptions& options, const Settings& settings,
                         const StallReport& stall) {
  std::unique_ptr<Bootstrap> by_id;
  std::unique_ptr<Network> by_mpi;
  if (options.id != nullptr) {
    // With another rank alone, some of the others may fit, and would wait for this one.
    if (ids_.contains(id_of(options)) || options.size != std::ssize(peers_)) {
      return require_place(options.rank, options.size);
    }
    by_id = bootstrap_by_id(id_of(options), options.rank, options.size,
                            Seconds(settings.init_timeout_s), stall);
  } else if (options.mpi_comm != nullptr) {
    require_mpi_launcher(detect_launch());
    by_mpi = open_mpi(options.mpi_comm, settings, stall);
  } else {
    return;
  }
  Bootstrap& named = by_id != nullptr ? *by_id : by_mpi->bootstrap();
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
  if (options.id != nullptr) ids_.insert(id_of(options));
}

std::optional<int> Membership::first_with_other_executable() const {
  for (int pe = 0; pe < std::ssize(peers_); ++pe) {
    if (!shares_executable(pe)) return pe;
  }
  return std::nullopt;
}

}  // namespace anyshmem::detail
