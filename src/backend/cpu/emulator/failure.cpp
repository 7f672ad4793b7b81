#include "failure.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <anyshmem/detail/base/side_cpu.hpp>
#include <array>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "configuration.hpp"
#include "util/output.hpp"

namespace anyshmem::detail::cpu {
namespace {

/// It is read while the library loads, since a signal handler may need it.
const int launched_pe = launch_or_alone().rank;

/// A program may number its PEs otherwise than its launcher does, or have no launcher.
int reporting_pe() { return state().job != nullptr ? state().my_pe : launched_pe; }

iovec piece(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

}  // namespace

void report(std::string_view cause) {
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), reporting_pe()).ptr;
  const std::array line{piece("anyshmem: PE "), piece({digits.data(), end}), piece(": "),
                        piece(cause), piece("\n")};
  [[maybe_unused]] const auto written = ::writev(STDERR_FILENO, line.data(), line.size());
}

void fail(std::string_view cause) {
  // Many work-groups tend to meet one fault at once, and one line is enough.
  static std::atomic_flag failing;
  while (failing.test_and_set()) ::pause();
  flush_c_streams();
  report(cause);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace anyshmem::detail::cpu
