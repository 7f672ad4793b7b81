#pragma once

#include <cerrno>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

#include "util/limits.hpp"

namespace anyshmem::detail {

/// Ignores the program's locale, since other processes and parsers read the result too.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// The one failure type. Its text gives the cause in one line; the entry point that catches it
/// adds the PE and the call.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(concat(parts...)) {}
};

/// Passes a system call's result through, or throws what was tried and what errno says.
template <class Result, class... Parts>
Result check_system(Result result, const Parts&... tried) {
  if (result >= 0) return result;
  const int cause = errno;
  throw Error(tried..., ": ", describe_errno(cause));
}

/// An Error that is another PE's doing: it died, left or never came.
class PeerLost : public Error {
 public:
  using Error::Error;
};

/// An Error that leaves the PEs out of step, so the job cannot go on.
class JobError : public Error {
 public:
  using Error::Error;
};

/// A mistake that the call reports in its result. The job goes on.
class Refused : public Error {
 public:
  using Error::Error;
};

/// A request that cannot be met. The job goes on.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace anyshmem::detail
