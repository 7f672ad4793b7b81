#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace anyshmem::detail {

std::uint64_t machine_memory_bytes();

/// The lowest memory limit of this process's control groups, of either version, and of their
/// ancestors. /proc and the mounts that it names are looked up under `root`.
std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

}  // namespace anyshmem::detail
