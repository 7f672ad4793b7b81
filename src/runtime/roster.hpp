#pragma once

#include <anyshmem/host.hpp>
#include <optional>
#include <set>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "settings/settings.hpp"

namespace anyshmem::detail {

/// Throws if this launch can give a communicator no job.
void require_mpi_launcher(const Launch& launch);

/// Which processes a job is made of, and what they run.
class Roster {
 public:
  /// Collective, as the first step of init. Throws if any of the processes is in a job already.
  Roster(Bootstrap& bootstrap, const host::Meeting& meeting);

  /// For a nested init. Throws unless `meeting` names no job, or just these processes in this
  /// order. To learn that, it meets the processes that are named. The job is unharmed either way.
  void confirm(const host::Meeting& meeting, const Settings& settings, const StallReport& stall);

  [[nodiscard]] bool shares_executable(int pe) const {
    return cards_[pe].executable == cards_[my_pe_].executable;
  }
  /// The first PE that runs another executable than this one.
  [[nodiscard]] std::optional<int> stranger() const;

 private:
  struct Card {
    std::uint64_t process;  ///< Drawn at random for each job.
    std::uint64_t executable;
    std::uint64_t is_in_job;
  };

  void require_place(int rank, int size) const;

  int my_pe_;
  std::vector<Card> cards_;
  std::set<JobId> ids_;  ///< Those known to name this job. An id may serve only one meeting.
};

}  // namespace anyshmem::detail
