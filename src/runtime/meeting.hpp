#pragma once

#include <optional>

#include "runtime/membership.hpp"
#include "util/descriptor.hpp"

namespace anyshmem::detail {

/// The first half of init, which needs no GPU: the PEs have met, and know their numbers and their
/// machines. A Runtime takes it over, at once or when the program has chosen its GPU.
class Meeting {
 public:
  /// Collective. If the bootstrap cannot tell the peers why this or the Runtime's constructor
  /// throws, `node_to_notify` is set and the caller must. They would otherwise report a death, and
  /// the launcher end this PE unheard.
  Meeting(Call call, Settings settings, const host::InitOptions& options,
          std::shared_ptr<Node>& node_to_notify);
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;
  ~Meeting();

  /// For a nested init. Throws unless this job is what `options` asks for.
  void confirm(Call call, const host::InitOptions& options);

  /// Prepares for the failures and exits that may come before the Runtime does.
  void wait_for_gpu();
  /// Collective, and ends that time. Returns whether any PE goes on to bind its GPU.
  bool reconvene(Call call, bool binds);
  /// Ends the job, after reconvene() has returned false.
  void close();

  /// The PE's place in the world or on its machine; nothing for the other teams.
  [[nodiscard]] std::optional<TeamRank> rank_in(TeamHandle team);

  /// Names the call that uses the bootstrap, for its stall reports.
  void set_call(Call call) { call_ = call.name; }
  /// Ends init. A job with a plug-in goes on holding them, since that may open sockets later.
  void release_closed_streams();

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }
  Membership& membership() { return membership_; }

  static inline Meeting* current = nullptr;

 private:
  StallReport stall_report();

  std::optional<ClosedStreamsHeld> closed_streams_{std::in_place};
  Settings settings_;
  Launch launch_;
  const char* call_;
  Membership membership_;
};

}  // namespace anyshmem::detail
