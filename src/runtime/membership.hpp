#pragma once

#include <exception>
#include <optional>
#include <set>
#include <vector>

#include "transport/loader.hpp"

namespace anyshmem::detail {

/// Which processes a job is made of, what they run, and how they join and leave it.
class Membership {
 public:
  /// Collective, as the first step of init. Throws if any of the processes has another version, or
  /// is in a job already. `settings` must outlive it. For `node_to_notify`, see Meeting.
  Membership(const host::InitOptions& options, const Settings& settings, const Launch& launch,
             const StallReport& stall, std::shared_ptr<Node>& node_to_notify);
  ~Membership();

  Connections& connections() { return connections_; }
  [[nodiscard]] Node& node() const { return *node_; }
  /// Null if the bootstrap tells the peers why an init has failed.
  [[nodiscard]] std::shared_ptr<Node> node_to_notify() const {
    return connections_.has_plugin_bootstrap() ? node_ : nullptr;
  }

  /// Ends every PE of the job.
  [[noreturn]] void exit(int status);
  /// The same from a thread of the library, while the program's own are still running.
  [[noreturn]] void exit_for_kernel(int status);

  /// Whether some PE has come to init without a GPU, and will bind one later.
  [[nodiscard]] bool some_pe_binds_late() const;

  /// For a nested init. Throws unless `options` names no job, or just these processes in this
  /// order. To learn that, it connects to the processes that are named. The job is unharmed either
  /// way.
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
    std::uint32_t is_in_job;
    std::uint32_t binds_late;
  };

  void announce_exit(int status);
  void require_place(int rank, int size) const;

  bool binds_late_;  ///< Asked first, since a plug-in may make a context as it starts.
  Connections connections_;
  int my_pe_;
  std::vector<PeerInfo> peers_;
  std::set<JobId> ids_;  ///< Those known to name this job. An id may work only once.
  std::shared_ptr<Node> node_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace anyshmem::detail
