#include "runtime/roster.hpp"

#include <algorithm>
#include <bit>

#include "bootstrap/wire.hpp"
#include "runtime/executable.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail {
namespace {

constexpr const char* kOneJob =
    "a process is in one job at a time, so finalize first, or use a team";

JobId id_of(const host::Meeting& meeting) {
  JobId id{};
  std::copy_n(meeting.id, id.size(), id.begin());
  return id;
}

}  // namespace

void require_mpi_launcher(const Launch& launch) {
  if (launch.kind != Launcher::kAnyshmemRun || launch.size == 1) return;
  throw Error(
      "a program that passes a communicator must be started by mpirun or srun, not by "
      "anyshmem-run");
}

Roster::Roster(Bootstrap& bootstrap, const host::Meeting& meeting) : my_pe_(bootstrap.rank()) {
  std::array<std::uint8_t, sizeof(std::uint64_t)> random{};
  fill_random(random);
  cards_ =
      bootstrap.allgather(Card{std::bit_cast<std::uint64_t>(random), executable_fingerprint(), 0});
  if (const auto busy = std::ranges::find(cards_, 1U, &Card::is_in_job); busy != cards_.end()) {
    throw Error("PE ", busy - cards_.begin(), " is still in another job; ", kOneJob);
  }
  if (meeting.id != nullptr) ids_.insert(id_of(meeting));
}

void Roster::require_place(int rank, int size) const {
  if (rank == my_pe_ && size == std::ssize(cards_)) return;
  throw Error("this nested init asks for another job: to be PE ", rank, " of ", size,
              ", while it is PE ", my_pe_, " of ", cards_.size(), "; ", kOneJob);
}

void Roster::confirm(const host::Meeting& meeting, const Settings& settings,
                     const StallReport& stall) {
  std::unique_ptr<Bootstrap> by_id;
  std::unique_ptr<Network> by_mpi;
  if (meeting.id != nullptr) {
    // With another rank alone, some of the others may fit, and would wait for this one.
    if (ids_.contains(id_of(meeting)) || meeting.size != std::ssize(cards_)) {
      return require_place(meeting.rank, meeting.size);
    }
    by_id = bootstrap_by_id(id_of(meeting), meeting.rank, meeting.size,
                            Seconds(settings.init_timeout_s), stall);
  } else if (meeting.mpi_comm != nullptr) {
    require_mpi_launcher(detect_launch());
    by_mpi = open_mpi(meeting.mpi_comm, settings, stall);
  } else {
    return;
  }
  Bootstrap& named = by_id != nullptr ? *by_id : by_mpi->bootstrap();
  Card ours = cards_[my_pe_];
  ours.is_in_job = 1;
  const std::vector<Card> cards = named.allgather(ours);
  require_place(named.rank(), named.size());
  const auto other = std::ranges::mismatch(cards, cards_, {}, &Card::process, &Card::process).in1;
  if (other != cards.end()) {
    throw Error("this nested init asks for another job: one whose PE ", other - cards.begin(),
                " is another process; ", kOneJob);
  }
  if (meeting.id != nullptr) ids_.insert(id_of(meeting));
}

std::optional<int> Roster::stranger() const {
  for (int pe = 0; pe < std::ssize(cards_); ++pe) {
    if (!shares_executable(pe)) return pe;
  }
  return std::nullopt;
}

}  // namespace anyshmem::detail
