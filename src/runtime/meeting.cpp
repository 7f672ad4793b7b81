#include "runtime/meeting.hpp"

#include <algorithm>

#include "diag/failure.hpp"

namespace anyshmem::detail {

Meeting::Meeting(Call call, Settings settings, const host::InitOptions& options,
                 std::shared_ptr<Node>& node_to_notify)
    : settings_(std::move(settings)),
      launch_(detect_launch()),
      call_(call.name),
      membership_(options, settings_, launch_, stall_report(), node_to_notify) {
  current = this;
}

Meeting::~Meeting() {
  failure::set_abort_hooks({});
  current = nullptr;
}

StallReport Meeting::stall_report() {
  return {Seconds(settings_.stall_report_s),
          [this](const std::string& text) { failure::say(concat(call_, ": ", text)); }};
}

void Meeting::confirm(Call call, const host::InitOptions& options) {
  set_call(call);
  membership_.confirm(options, settings_, stall_report());
}

void Meeting::wait_for_gpu() {
  membership_.connections().plan_exit(membership_.node());
  failure::AbortHooks abort_hooks;
  abort_hooks.stop = [this](const std::string& cause) {
    if (!cause.empty()) membership_.node().announce_failure(cause);
  };
  failure::set_abort_hooks(std::move(abort_hooks));
}

bool Meeting::reconvene(Call call, bool binds) {
  set_call(call);
  Bootstrap& bootstrap = membership_.connections().bootstrap();
  // Only a time limit frees a PE from this wait after a failure that does not end the process.
  const bool has_limit = settings_.timeout_s != 0 || settings_.return_on_error;
  const std::vector<char> votes = bootstrap.allgather(
      char{binds}, has_limit ? Bootstrap::Patience::kLimited : Bootstrap::Patience::kUnlimited);
  return std::ranges::count(votes, 1) != 0;
}

void Meeting::close() {
  membership_.node().say_goodbye();
  membership_.connections().check_launcher();
}

std::optional<TeamRank> Meeting::rank_in(TeamHandle team) {
  const Bootstrap& bootstrap = membership_.connections().bootstrap();
  if (team == TeamHandle::kWorld) return TeamRank{bootstrap.rank(), bootstrap.size()};
  if (team != TeamHandle::kMachine) return std::nullopt;
  const std::vector<int>& pes = membership_.node().local_pes();
  return TeamRank{int(std::ranges::find(pes, bootstrap.rank()) - pes.begin()), int(pes.size())};
}

void Meeting::release_closed_streams() {
  if (!membership_.connections().has_plugin()) closed_streams_.reset();
}

}  // namespace anyshmem::detail
