// dump_stats and reset_stats. Neither is collective.
#include <cstdio>

#include "api/entry.hpp"

namespace anyshmem::detail {

void host::dump_stats(Call call) {
  in_job(call, [] {
    const std::string text =
        trace::tabulate(runtime().recorder().counts(), state().my_pe, state().n_pes);
    // Flushed on its own, so that other PEs' output does not land in the middle.
    const bool printed = std::fflush(stdout) == 0 && std::fputs(text.c_str(), stdout) >= 0 &&
                         std::fflush(stdout) == 0;
    check_system(printed ? 0 : -1, "cannot write to standard output");
  });
}

void host::reset_stats(Call call) {
  in_job(call, [] { runtime().recorder().reset_counts(); });
}

}  // namespace anyshmem::detail
