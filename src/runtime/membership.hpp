#pragma once

#include <anyshmem/abi/entry_points.hpp>
#include <optional>
#include <set>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "config/settings.hpp"

namespace anyshmem::detail {

/// Throws if this launch can give a communicator no job.
void require_mpi_launcher(const Launch& launch);

/// Which processes a job is made of, and what they run.
class Membership {
 public:
  /// Collective, as the first step of init. Throws if any of the processes is in a job already.
  Membership(Bootstrap& bootstrap, const host::InitOptions& options);

  /// For a nested init. Throws unless `options` names no job, or just these processes in this
  /// order. To learn that, it meets the processes that are named. The job is unharmed either way.
  void confirm(const host::InitOptions& options, const Settings& settings,
               const StallReport& stall);

  [[nodiscard]] bool shares_executable(int pe) const {
    return peers_[pe].executable == peers_[my_pe_].executable;
  }
  /// The first PE that runs another executable than this one.
  [[nodiscard]] std::optional<int> first_with_other_executable() const;

 private:
  struct PeerInfo {
    std::uint64_t process;  ///< Drawn at random for each job.
    std::uint64_t executable;
    std::uint64_t is_in_job;
  };

  void require_place(int rank, int size) const;

  int my_pe_;
  std::vector<PeerInfo> peers_;
  std::set<JobId> ids_;  ///< Those known to name this job. An id may serve only one meeting.
};

}  // namespace anyshmem::detail
