#include "api/channel_plan.hpp"

#include "api/entry.hpp"

namespace anyshmem::detail {
namespace {

/// The size of a call is that of a member's larger array, and its traffic what a member receives
/// if nothing is sliced. The limits are on the sums over the team, as measured on one GPU.
struct Thresholds {
  std::size_t flagged;     ///< Up to this size, doubling the data costs less than two rounds.
  std::size_t unsliced;    ///< Up to this traffic, a second step costs more than slices save.
  std::size_t bulk_grain;  ///< The least of a size that is worth another work-group.
};

constexpr Thresholds kOnGpu{2 << 20, 1536 << 10, 16 << 10};
/// A CPU takes flagged words one by one, its fences are free, and a work-group costs a thread.
constexpr Thresholds kOnCpu{16 << 10, 64 << 10, 1 << 20};

/// From this size on, an all-gather gains more by loading its source once than a fence costs it.
constexpr std::size_t kSpreadBytes = 32 << 20;

/// The least that a GPU's cache moves.
constexpr std::size_t kSectorBytes = 32;

/// Chaos mode makes a GPU's choices, so that the cpu device tests what a GPU runs.
bool is_as_gpu() { return runtime().platform().facts().is_gpu || state().chaos; }

/// The shortest calls are quickest on very few work-groups, and the others on about 2 KiB for each.
std::size_t flagged_groups(std::size_t bytes, int members) {
  if (bytes <= 4 << 10) return std::max(2, members / 2);
  return std::max<std::size_t>(16, bytes / (2 << 10));
}

bool is_symmetric(const void* array, std::size_t bytes) {
  return is_allocated(*state().job->allocations, address_of(array), bytes);
}

/// Whether the arrays that the peers would touch are symmetric.
bool can_offer(const Team& team, const ChannelWork& work, bool pulls) {
  const ChannelOperation& operation = work.operation;
  // The kernel for offered arrays has only the usual loops.
  if (team.n_nodes > 1 || team.size == 1 ||
      (address_of(work.dest) | address_of(work.source) | work.bytes) % sizeof(Vector) != 0 ||
      (operation.reduces() && !operation.has_own_loops(team.size))) {
    return false;
  }
  const bool source = is_symmetric(work.source, work.source_bytes(team.size));
  const bool dest = is_symmetric(work.dest, work.dest_bytes(team.size));
  if (operation.kind == ChannelKind::kReduceScatter) {
    // The peers would still be reading any other part of the source while we overwrite it.
    const std::size_t offset = address_of(work.dest) - address_of(work.source);
    return source && (offset >= work.source_bytes(team.size) || offset == team.rank * work.bytes);
  }
  if (operation.reduces()) return source && dest;
  // Over links, the stages spread a broadcast so that the root sends each byte once.
  return pulls ? source : dest && operation.kind != ChannelKind::kBroadcast;
}

}  // namespace

ChannelPlan plan_for(const Team& team, const Channels::Prepared& channels,
                     const ChannelWork& work) {
  const ChannelOperation& operation = work.operation;
  ChannelPlan plan{};
  plan.scale = operation.averages ? 1 / float(team.size) : 1;
  plan.groups = channels.usable;
  plan.starts_early = !channels.is_capped;
  if (operation.kind == ChannelKind::kAlltoallRows) return plan;

  const Thresholds& limits = is_as_gpu() ? kOnGpu : kOnCpu;
  const auto share_out = [&](std::size_t wanted, std::size_t unit) {
    const std::size_t groups = std::clamp<std::size_t>(wanted, 1, channels.usable);
    plan.share = std::max(Slices::cut(work.bytes, groups, unit).each, unit);
    plan.groups = std::max<std::size_t>((work.bytes + plan.share - 1) / plan.share, 1);
  };
  const bool has_parts = operation.scatters() || operation.gathers();
  const std::size_t size = has_parts ? work.bytes * team.size : work.bytes;
  const std::size_t traffic = work.bytes * (team.size - 1);
  const bool gains_by_slices = !has_parts && traffic > limits.unsliced / team.size;

  plan.sliced = gains_by_slices && operation.reduces();
  share_out(is_as_gpu() ? flagged_groups(plan.sliced ? size : traffic, team.size) : 1,
            kSectorBytes);
  const std::size_t in_slot =
      plan.sliced ? 2 * Slices::cut(plan.share, team.size, sizeof(std::uint64_t)).each : plan.share;
  plan.flagged = size <= limits.flagged / team.size && in_slot <= channels.layout.flagged_bytes;
  if (plan.flagged) return plan;

  share_out(size / limits.bulk_grain, kSliceInNode);
  plan.sliced = gains_by_slices && team.size > 2;
  plan.slice = Slices::cut(work.bytes, team.size, kSliceInNode).each;
  // Within one GPU loads cost no more than stores, and need no fence. Over links they cost more.
  plan.pulls = team.shares_gpu && (operation.kind != ChannelKind::kFcollect || size < kSpreadBytes);
  plan.offers = can_offer(team, work, plan.pulls);
  return plan;
}

}  // namespace anyshmem::detail
