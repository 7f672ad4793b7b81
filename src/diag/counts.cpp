#include "diag/counts.hpp"

#include <array>
#include <iomanip>

#include "util/error.hpp"

namespace anyshmem::detail::trace {

const char* name_of(Activity activity) {
  static constexpr std::array kNames{"put",       "put_signal", "get",  "atomic",  "fence",
                                     "quiet",     "wait",       "test", "barrier", "collective",
                                     "reduction", "heap",       "team", "proxy"};
  static_assert(kNames.size() == std::size_t(Activity::kProxy) + 1);
  return kNames.at(std::size_t(activity));
}

std::string tabulate(const Counts& counts, int my_pe, int n_pes) {
  std::ostringstream text;
  const auto row = [&](const std::string& title) {
    text << '\n' << std::left << std::setw(24) << title << std::right;
  };
  const auto cells = [&](const auto&... values) {
    ((text << ' ' << std::setw(13) << values), ...);
  };

  text << "anyshmem: PE " << my_pe << " of " << n_pes;
  row("kind");
  cells("host calls", "host bytes", "device calls", "device bytes");
  for (unsigned kind = 0; kind < unsigned(Activity::kProxy); ++kind) {
    const unsigned at = counter_of(Activity(kind));
    if (counts.host[at] == 0 && counts.device[at] == 0) continue;
    row(name_of(Activity(kind)));
    cells(counts.host[at], counts.host[at + 1], counts.device[at], counts.device[at + 1]);
  }

  row("traffic in bytes");
  for (int pe = 0; pe < n_pes; ++pe) cells(concat("PE ", pe));
  for (const bool reads : {false, true}) {
    row(concat("PE ", my_pe, reads ? " read from" : " wrote to"));
    for (int pe = 0; pe < n_pes; ++pe) {
      cells(counts.host[counter_of(pe, reads)] + counts.device[counter_of(pe, reads)]);
    }
  }
  text << '\n';
  return text.str();
}

}  // namespace anyshmem::detail::trace
