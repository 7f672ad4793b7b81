#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace anyshmem::detail::ucx {

/// Which of `ports`, such as "mlx5_0:1", a PE should use. `gpu` is a PCI address, or empty.
///
/// InfiniBand comes before Ethernet, since the ports of a job must reach each other. Then comes the
/// port that shares the most PCIe bridges with the GPU, and then one of its NUMA node. PEs take
/// ports that are equally good in turn.
std::size_t nearest_card(const std::vector<std::string>& ports, const std::string& gpu,
                         int local_rank, const std::filesystem::path& sysfs = "/sys");

}  // namespace anyshmem::detail::ucx
