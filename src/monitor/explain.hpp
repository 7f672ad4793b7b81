// Turns the reports of kernels and host calls into sentences.
#pragma once

#include <anyshmem/abi/report.hpp>
#include <functional>
#include <string>
#include <vector>
#include "config/settings.hpp"

namespace anyshmem::detail {

/// The monitor recognizes a timeout's message by these words.
inline constexpr const char* kTimedOut = "timed out after ";

inline bool is_wait(Cause cause) {
  return cause < Cause::kNotInitialized || cause == Cause::kWarpgroupStalled ||
         cause == Cause::kRankStalled;
}

class Proxy;
class Teams;

/// What the sentences need to know of the job. It is empty for a call that is made outside one.
struct JobView {
  /// Where an address lies, in words.
  std::function<std::string(std::uintptr_t address)> place;
  const std::byte* heap = nullptr;
  const Teams* teams = nullptr;
  Proxy* proxy = nullptr;
  const Settings* settings = nullptr;
  int multiprocessors = 0;
  /// Ends every PE of the job, for a kernel of this PE or for another PE. It does not return.
  std::function<void(int status, bool is_own)> exit{};
};

/// What a wait waits for.
struct Awaited {
  std::string text;        ///< It starts with "for", and ends with any hints.
  std::vector<int> pes{};  ///< The PEs that must act to end the wait, if they are known.
};
Awaited explain_wait(const JobView& job, const Report& report);

/// What went wrong, without the PE and the call. A wait here has timed out.
std::string explain_fault(const JobView& job, const Report& report);

/// What a slow wait is still waiting for.
std::string explain_stall(const JobView& job, const Report& report, const Awaited& awaited);

/// Explains a handle that names no live team, and is not the invalid one.
std::string explain_stale_team(TeamHandle team);

/// Whether this cause leaves the PEs out of step, so that the job cannot go on.
bool ends_job(Cause cause);

}  // namespace anyshmem::detail
