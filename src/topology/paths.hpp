// How each PE of a machine reaches each other one, and why.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace anyshmem::detail {

enum class Path : std::uint8_t {
  kProxy,
  kAtomicsByOwner,  ///< Loads and stores; atomics go to the proxy of the heap's owner.
  kDirect,
};

/// The result of probing the link from one PE to another on its machine.
enum class Finding : std::uint8_t {
  kSelf,
  kSameGpu,
  kNativeAtomics,
  kNoAtomics,
  kHiddenButMapped,
  kAtomicsOff,
  // From here on, the heap is not mapped.
  kNoPeerAccess,
  kMappingFailed,
  kHiddenAndUnmapped,
  kOtherGroup,
  kOtherNode,
  kProxyForced,
};

/// The paths that follow from the findings of a machine's PEs, which here count from 0.
class MachinePaths {
 public:
  /// `findings[from][to]`.
  explicit MachinePaths(std::vector<std::vector<Finding>> findings);

  [[nodiscard]] int size() const { return int(findings_.size()); }
  /// Two PEs map each other or neither does.
  [[nodiscard]] bool maps(int from, int to) const;
  [[nodiscard]] Path path(int from, int to) const;
  [[nodiscard]] std::string reason(int from, int to) const;

  /// Splits the PEs into sets that all map each other, and gives each PE the lowest of its set.
  [[nodiscard]] std::vector<int> nodes() const;
  /// The PEs to which a chain of mappings leads, `pe` included.
  [[nodiscard]] std::vector<int> connected_to(int pe) const;

  /// The matrix, and under it the reasons. `pes` are the PEs' numbers in the job.
  [[nodiscard]] std::string describe(const std::vector<int>& pes) const;

 private:
  std::vector<std::vector<Finding>> findings_;
  std::vector<bool> all_links_have_atomics_;  ///< For each PE, of the links that lead to it.
};

}  // namespace anyshmem::detail
