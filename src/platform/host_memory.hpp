#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace anyshmem::detail {

/// The memory that this process may use: the machine's, or less in a container or a batch job.
std::uint64_t host_memory_bytes();

/// The lowest memory limit of this process's control groups, of either version, and of their
/// ancestors. /proc and the mounts that it names are looked up under `root`.
std::optional<std::uint64_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

}  // namespace anyshmem::detail
