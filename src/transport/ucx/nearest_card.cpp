#include "transport/ucx/nearest_card.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <tuple>

namespace anyshmem::detail::ucx {
namespace {

namespace fs = std::filesystem;

/// Empty if there is no such file.
std::string first_word_of(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

/// A device's folder has the path of the bridges that lead to it. Empty if there is no such device.
fs::path place_of(const fs::path& link) {
  std::error_code absent;
  return fs::canonical(link, absent);
}

/// Greater is nearer.
auto nearness(const std::string& port, const fs::path& gpu, const fs::path& sysfs) {
  const std::size_t colon = port.find(':');
  const fs::path folder = sysfs / "class/infiniband" / port.substr(0, colon);
  const fs::path card = place_of(folder / "device");
  const bool is_infiniband =
      first_word_of(folder / "ports" / port.substr(colon + 1) / "link_layer") == "InfiniBand";
  const auto shared = std::distance(gpu.begin(), std::ranges::mismatch(gpu, card).in1);
  const bool shares_numa_node =
      !gpu.empty() && first_word_of(gpu / "numa_node") == first_word_of(card / "numa_node");
  return std::tuple(is_infiniband, shared, shares_numa_node);
}

}  // namespace

std::size_t nearest_card(const std::vector<std::string>& ports, const std::string& gpu,
                         int local_rank, const fs::path& sysfs) {
  std::string address = gpu;
  for (char& digit : address) digit = char(std::tolower(static_cast<unsigned char>(digit)));
  const fs::path place = gpu.empty() ? fs::path() : place_of(sysfs / "bus/pci/devices" / address);

  std::vector<decltype(nearness("", place, sysfs))> scores;
  scores.reserve(ports.size());
  for (const std::string& port : ports) scores.push_back(nearness(port, place, sysfs));
  const auto best = std::ranges::max(scores);
  std::vector<std::size_t> nearest;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] == best) nearest.push_back(i);
  }
  return nearest[local_rank % nearest.size()];
}

}  // namespace anyshmem::detail::ucx
