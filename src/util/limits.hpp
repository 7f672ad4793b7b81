// The limits that the process runs under, and which of them an error points to.
#pragma once

#include <sys/resource.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <system_error>

namespace anyshmem::detail {

/// The soft limit on a resource such as RLIMIT_AS, if it has one.
inline std::optional<std::uint64_t> soft_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

/// The limits that are set and can cause this errno, each as "; ulimit -v is 4096 KiB".
inline std::string limits_behind(int error) {
  const auto name = [](int resource, const std::string& flag, bool counts_bytes) {
    const auto limit = soft_limit(resource);
    if (!limit) return std::string();
    return "; ulimit " + flag + " is " +
           (counts_bytes ? std::to_string(*limit / 1024) + " KiB" : std::to_string(*limit));
  };
  switch (error) {
    case EMFILE: return name(RLIMIT_NOFILE, "-n", false);
    case EFBIG: return name(RLIMIT_FSIZE, "-f", true);
    case ENOMEM: return name(RLIMIT_AS, "-v", true) + name(RLIMIT_DATA, "-d", true);
    case EAGAIN:
      return name(RLIMIT_NPROC, "-u", false) + "; a control group's pids.max counts threads too";
    default: return {};
  }
}

/// What errno says, with the limits that can be behind it.
inline std::string describe_errno(int error) {
  return std::generic_category().message(error) + limits_behind(error);
}

/// Whether a file may have this size. If not, errno is set as by a write, but with no SIGXFSZ.
inline bool is_within_file_limit(std::uint64_t bytes) {
  if (bytes <= soft_limit(RLIMIT_FSIZE).value_or(bytes)) return true;
  errno = EFBIG;
  return false;
}

}  // namespace anyshmem::detail
