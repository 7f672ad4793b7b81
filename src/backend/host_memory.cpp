#include "backend/host_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "config/values.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

bool lists_memory(const std::string& commas) {
  return ("," + commas + ",").find(",memory,") != std::string::npos;
}

/// The kernel writes blanks and backslashes in a mount's paths as octal escapes.
std::filesystem::path unescaped_path(std::string text) {
  for (std::size_t at = 0; at + 3 < text.size(); ++at) {
    unsigned code = 0;
    if (text[at] == '\\' &&
        std::from_chars(&text[at + 1], &text[at + 1] + 3, code, 8).ec == std::errc()) {
      text.replace(at, 4, 1, static_cast<char>(code));
    }
  }
  return text;
}

struct CgroupMount {
  bool is_unified;              ///< Version 2.
  std::filesystem::path top;    ///< The group that is mounted, which need not be the root.
  std::filesystem::path place;  ///< Where it is mounted.
};

std::vector<CgroupMount> memory_mounts(const std::filesystem::path& root) {
  std::vector<CgroupMount> mounts;
  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    std::string skipped;
    std::string top;
    std::string place;
    std::string type;
    std::string options;
    fields >> skipped >> skipped >> skipped >> top >> place;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (type == "cgroup2" || (type == "cgroup" && lists_memory(options))) {
      mounts.push_back(
          {type == "cgroup2", unescaped_path(top), root / unescaped_path(place).relative_path()});
    }
  }
  return mounts;
}

/// Adds the limits of one group. Version 2 writes "max" for none.
void read_limits(const std::filesystem::path& group, bool is_unified,
                 std::vector<std::uint64_t>& limits) {
  std::string value;
  std::ifstream(group / (is_unified ? "memory.max" : "memory.limit_in_bytes")) >> value;
  if (const auto limit = parse_unsigned(value)) limits.push_back(*limit);
  if (is_unified) return;
  // Version 1 also tells of the ancestors that a container cannot see.
  std::ifstream statistics(group / "memory.stat");
  for (std::string name; statistics >> name >> value;) {
    const auto limit = parse_unsigned(value);
    if (limit && name == "hierarchical_memory_limit") limits.push_back(*limit);
  }
}

}  // namespace

std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& root) {
  const std::vector<CgroupMount> mounts = memory_mounts(root);
  std::vector<std::uint64_t> limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    for (const CgroupMount& mount : mounts) {
      if (mount.is_unified ? !controllers.empty() : !lists_memory(controllers)) continue;
      const auto below = std::filesystem::path(group).lexically_relative(mount.top);
      if (below.empty() || *below.begin() == "..") continue;  // The mount shows other groups.
      std::filesystem::path folder = mount.place;
      read_limits(folder, mount.is_unified, limits);
      for (const auto& part : below) read_limits(folder /= part, mount.is_unified, limits);
    }
  }
  return limits.empty() ? std::nullopt : std::optional(std::ranges::min(limits));
}

std::uint64_t machine_memory_bytes() {
  const auto pages = std::uint64_t(check_system(::sysconf(_SC_PHYS_PAGES), "sysconf"));
  return pages * ::getpagesize();
}

}  // namespace anyshmem::detail
