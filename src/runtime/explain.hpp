// Turns the reports of kernels and host calls into sentences.
#pragma once

#include <anyshmem/core/problem.hpp>
#include <string>

namespace anyshmem::detail {

/// What went wrong, without the PE and the call. A wait here has timed out.
std::string explain_fault(const Report& report);

/// What a slow wait is still waiting for.
std::string explain_stall(const Report& report);

/// For a handle that names no live team, and is not the invalid one.
std::string explain_stale_team(TeamHandle team);

/// Whether the PEs can no longer agree on where they are after it.
bool ends_job(Cause cause);

}  // namespace anyshmem::detail
