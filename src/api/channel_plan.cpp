#include "api/channel_plan.hpp"

#include <bit>

#include "api/entry.hpp"

namespace anyshmem::detail {
namespace {

/// The traffic of a call is what a member receives if nothing is sliced.
struct Thresholds {
  std::size_t unsliced;       ///< Up to this traffic, a second step costs more than slices save.
  std::size_t flagged;        ///< Up to this size, doubling the data costs less than fences.
  std::size_t flagged_grain;  ///< The least that is worth another work-group.
  std::size_t bulk_grain;
};

constexpr Thresholds kOnGpu{256 << 10, 512 << 10, 4 << 10, 16 << 10};
/// A CPU takes flagged words one by one, its fences are free, and a work-group costs a thread.
constexpr Thresholds kOnCpu{16 << 10, 4 << 10, 1 << 20, 1 << 20};

/// Chaos mode has a GPU's thresholds, so that the cpu device tests what a GPU runs.
const Thresholds& thresholds() {
  return runtime().platform().facts().is_gpu || state().chaos ? kOnGpu : kOnCpu;
}

/// Gives each work-group whole cache lines. In a fused norm it gets whole rows, or one of the equal
/// pieces of a row.
void share_out(ChannelPlan& plan, const ChannelWork& work, std::size_t wanted) {
  std::size_t unit = kSliceInNode;
  if (work.operation.kind == ChannelKind::kReduceNorm && work.bytes != 0) {
    unit = work.norm.row_bytes;
    const std::size_t rows = work.bytes / unit;
    std::size_t pieces = std::bit_floor(std::clamp<std::size_t>(wanted / rows, 1, kMaxRowSharers));
    while (unit % (pieces * sizeof(Vector)) != 0) pieces /= 2;
    unit /= pieces;
    if (pieces > 1) wanted = rows * pieces;
  }
  plan.share = std::max(Slices::cut(work.bytes, wanted, unit).each, unit);
  plan.groups = std::max<std::size_t>((work.bytes + plan.share - 1) / plan.share, 1);
}

bool is_offerable(const void* array, std::size_t bytes) {
  return address_of(array) % sizeof(Vector) == 0 &&
         is_allocated(*state().job->allocations, address_of(array), bytes);
}

/// Whether the arrays that the peers would touch are symmetric.
bool can_offer(const Team& team, const ChannelWork& work, bool pulls) {
  const ChannelOperation& operation = work.operation;
  if (team.n_nodes > 1) return false;
  const bool source = is_offerable(work.source, work.source_bytes(team.size));
  const bool dest = is_offerable(work.dest, work.dest_bytes(team.size));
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
  plan.threads = 256;
  plan.early = 2;
  if (operation.kind == ChannelKind::kAlltoallRows) {
    plan.groups = channels.usable;
    return plan;
  }
  const Thresholds& limits = thresholds();
  const bool has_parts = operation.scatters() || operation.gathers();
  const std::size_t size = has_parts ? work.bytes * team.size : work.bytes;
  const auto divide = [&](std::size_t bytes, std::size_t grain) {
    share_out(plan, work, std::clamp<std::size_t>(bytes / grain, 1, channels.usable));
  };

  const std::size_t traffic = work.bytes * (team.size - 1);
  const bool can_slice = !has_parts && team.size > 2;
  plan.sliced = can_slice && operation.reduces() && traffic > limits.unsliced;
  divide(plan.sliced ? size : traffic, limits.flagged_grain);
  const std::size_t in_slot =
      plan.sliced ? 2 * Slices::cut(plan.share, team.size, sizeof(std::uint64_t)).each : plan.share;
  plan.flagged =
      size <= limits.flagged && in_slot <= channels.layout.flagged_bytes;
  if (plan.flagged) return plan;

  divide(size, limits.bulk_grain);
  plan.sliced = can_slice && traffic > limits.unsliced;
  plan.pulls = team.shares_gpu;
  plan.offers = can_offer(team, work, plan.pulls);
  return plan;
}

}  // namespace anyshmem::detail
