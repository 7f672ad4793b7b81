// The counts of a PE's calls, and the tables that dump_stats makes of them.
#pragma once

#include <anyshmem/detail/base/trace.hpp>
#include <string>
#include <vector>

namespace anyshmem::detail::trace {

/// Each list is indexed by counter_of().
struct Counts {
  explicit Counts(int n_pes) : host(counter_of(n_pes, false)), device(host) {}

  std::vector<std::uint64_t> host;
  std::vector<std::uint64_t> device;
};

const char* name_of(Activity activity);

/// The calls by kind, and this PE's rows of the table of traffic.
std::string tabulate(const Counts& counts, int my_pe, int n_pes);

}  // namespace anyshmem::detail::trace
