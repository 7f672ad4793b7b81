#include "topology/survey.hpp"

#include <algorithm>
#include <optional>

namespace anyshmem::detail {
namespace {

constexpr std::uint64_t kTrialWindowKey = std::uint64_t{5} << 56;
constexpr Chunk kTrialChunk{0, kWindowGranule};

void check_groups(const Settings& settings, int most_pes) {
  for (const std::vector<int>& group :
       settings.p2p_groups.value_or(std::vector<std::vector<int>>{})) {
    if (group.back() < most_pes) continue;
    throw Error("ANYSHMEM_P2P names PE ", group.back(),
                ", but a machine of this job has only PEs 0 to ", most_pes - 1);
  }
}

/// Probes the links from one PE to the others on its machine, which count from 0 here.
class LinkProber {
 public:
  LinkProber(int my_pe, Node& node, Platform& platform, const Settings& settings,
             std::span<const DeviceIdentity> gpus)
      : pes_(node.local_pes()),
        me_(int(std::ranges::find(pes_, my_pe) - pes_.begin())),
        platform_(platform),
        settings_(settings),
        gpus_(gpus) {
    // The condition is symmetric, so any peer whose window we try has made one too.
    for (int peer = 0; peer < int(pes_.size()) && trial_ == nullptr; ++peer) {
      if (!needs_trial() || forbidden(peer) || shares_gpu(peer)) continue;
      trial_ = platform.make_window(node, kTrialWindowKey, kTrialChunk.bytes, true);
      trial_->commit(kTrialChunk);
    }
  }
  ~LinkProber() {
    if (trial_ != nullptr) trial_->withdraw(kTrialChunk);
  }

  Finding probe(int peer) {
    if (peer == me_) return Finding::kSelf;
    if (const auto why = forbidden(peer)) return *why;
    const auto unless_off = [&](Finding found) {
      return settings_.peer_atomics ? found : Finding::kAtomicsOff;
    };
    if (shares_gpu(peer)) return unless_off(Finding::kSameGpu);
    const GpuLink link = platform_.link_to(gpus_[pes_[peer]], settings_.host_heap);
    const bool hidden = link == GpuLink::kHidden;
    if (link == GpuLink::kNone) return Finding::kNoPeerAccess;
    if (needs_trial() && !maps(pes_[peer])) {
      return hidden ? Finding::kHiddenAndUnmapped : Finding::kMappingFailed;
    }
    if (link == GpuLink::kAtomics) return unless_off(Finding::kNativeAtomics);
    return hidden ? Finding::kHiddenButMapped : Finding::kNoAtomics;
  }

 private:
  [[nodiscard]] bool needs_trial() const {
    return platform_.facts().is_gpu && !settings_.host_heap;
  }
  [[nodiscard]] bool shares_gpu(int peer) const { return gpus_[pes_[peer]] == gpus_[pes_[me_]]; }

  [[nodiscard]] std::optional<Finding> forbidden(int peer) const {
    if (settings_.backend == Backend::kRo) return Finding::kProxyForced;
    if (const int each = settings_.pes_per_node;
        each > 0 && pes_[peer] / each != pes_[me_] / each) {
      return Finding::kOtherNode;
    }
    const auto holds_both = [&](const std::vector<int>& group) {
      return std::ranges::binary_search(group, me_) && std::ranges::binary_search(group, peer);
    };
    if (settings_.p2p_groups && std::ranges::none_of(*settings_.p2p_groups, holds_both)) {
      return Finding::kOtherGroup;
    }
    return std::nullopt;
  }

  /// Containers, device cgroups and IOMMUs can each refuse what the GPUs could do.
  bool maps(int pe) {
    try {
      trial_->attach(pe);
      trial_->follow(pe, kTrialChunk);
      return true;
    } catch (const PeerLost&) {
      throw;
    } catch (const Error&) {
      return false;
    }
  }

  const std::vector<int>& pes_;
  int me_;
  Platform& platform_;
  const Settings& settings_;
  std::span<const DeviceIdentity> gpus_;
  std::unique_ptr<Window> trial_;
};

}  // namespace

std::vector<Machine> survey_machines(Bootstrap& bootstrap, Node& node, Platform& platform,
                                     const Settings& settings, const Launch& launch,
                                     std::span<const DeviceIdentity> gpus) {
  std::vector<std::vector<int>> pes_of;
  std::size_t widest = 0;
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    pes_of.resize(std::max<std::size_t>(pes_of.size(), node.machine_of(pe) + 1));
    pes_of[node.machine_of(pe)].push_back(pe);
    widest = std::max(widest, pes_of[node.machine_of(pe)].size());
  }
  // A job formed by a subset of the launched processes inherits an ANYSHMEM_P2P that names all.
  check_groups(settings, std::max(int(widest), launch.local_size));

  // The trial window must outlive the allgather, since peers may still be mapping it.
  LinkProber prober(bootstrap.rank(), node, platform, settings, gpus);
  std::vector<Finding> ours(widest);
  for (int peer = 0; peer < int(node.local_pes().size()); ++peer) ours[peer] = prober.probe(peer);
  std::vector<Finding> all(widest * bootstrap.size());
  bootstrap.allgather(ours.data(), all.data(), widest * sizeof(Finding));

  std::vector<Machine> machines;
  for (const std::vector<int>& pes : pes_of) {
    std::vector<std::vector<Finding>> findings;
    for (const int pe : pes) {
      const auto row = std::span(all).subspan(pe * widest, pes.size());
      findings.emplace_back(row.begin(), row.end());
    }
    machines.push_back({pes, MachinePaths(std::move(findings))});
  }
  return machines;
}

}  // namespace anyshmem::detail
