#include "support/job.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace anyshmem::test {

const Place& place_before_init() {
  static const Place place{me(), pes()};
  return place;
}

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Whether a group of ANYSHMEM_P2P, such as 0-2+5, holds a PE.
bool group_holds(const std::string& group, int pe) {
  std::istringstream ranges(group);
  for (std::string range; std::getline(ranges, range, '+');) {
    if (std::stoi(range) <= pe && pe <= std::stoi(range.substr(range.find('-') + 1))) return true;
  }
  return false;
}

}  // namespace

bool map_each_other(int a, int b) {
  if (a == b) return true;
  if (setting("ROCSHMEM_BACKEND") == "ro" || setting("ANYSHMEM_P2P") == "off") return false;
  const std::string per_node = setting("ANYSHMEM_PES_PER_NODE");
  if (!per_node.empty() && a / std::stoi(per_node) != b / std::stoi(per_node)) return false;
  std::istringstream groups(setting("ANYSHMEM_P2P"));
  for (std::string group; std::getline(groups, group, ',');) {
    if (group_holds(group, a) && group_holds(group, b)) return true;
  }
  return groups.str().empty();
}

std::int64_t resident_bytes() {
  std::int64_t total_pages = 0;
  std::int64_t resident_pages = 0;
  EXPECT_TRUE(std::ifstream("/proc/self/statm") >> total_pages >> resident_pages);
  return resident_pages * sysconf(_SC_PAGESIZE);
}

Bytes pattern(std::size_t size, std::uint64_t seed, std::uint64_t variant) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  Bytes bytes(size + sizeof(std::uint64_t));
  std::uint64_t state = ((seed + 1) * kOdd ^ variant) * kOdd;
  for (std::uint8_t *at = bytes.data(), *end = at + size; at < end; at += sizeof(state)) {
    state = (state ^ state >> 29) * kOdd + 1;
    const std::uint64_t mixed = state ^ state >> 32;
    std::memcpy(at, &mixed, sizeof(mixed));
  }
  bytes.resize(size);
  return bytes;
}

Choices::Choices() : engine_(GTEST_FLAG_GET(random_seed)) {}

std::size_t Choices::length(std::size_t limit) {
  std::size_t magnitudes = 1;
  while ((limit >> magnitudes) != 0) ++magnitudes;
  const std::size_t power = std::size_t{1} << below(magnitudes);
  return std::min(limit, below(2) == 0 ? power - 1 + below(3) : power + below(power));
}

Team Team::world() {
  Team team{ROCSHMEM_TEAM_WORLD, std::vector<int>(pes())};
  std::iota(team.members.begin(), team.members.end(), 0);
  return team;
}

Team Team::split(int start, int stride, int size) const {
  Team team{ROCSHMEM_TEAM_INVALID, {}};
  for (int i = 0; i < size; ++i) team.members.push_back(members.at(start + i * stride));
  if (rank() >= 0) {
    EXPECT_EQ(rocshmem_team_split_strided(handle, start, stride, size, nullptr, 0, &team.handle),
              0);
    EXPECT_EQ(team.handle != ROCSHMEM_TEAM_INVALID, team.rank() >= 0);
  }
  return team;
}

int Team::rank_of(int pe) const {
  const auto found = std::find(members.begin(), members.end(), pe);
  return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

}  // namespace anyshmem::test
