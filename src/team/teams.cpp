#include "team/teams.hpp"

#include <algorithm>
#include <anyshmem/detail/coll/alltoallv.hpp>
#include <anyshmem/detail/coll/reduce.hpp>
#include <numeric>
#include <utility>

#include <anyshmem/detail/ops/ordering.hpp>
#include "diag/failure.hpp"

namespace anyshmem::detail {
namespace {

/// A destroyed team's record is not reused until this many more teams have been destroyed, or there
/// is no other room. A kernel of the program's that was launched before, with a context of that
/// team, still finds its members.
constexpr std::size_t kRestingRecords = 16;

/// What a PE tells the other members of a new team.
struct SplitOffer {
  std::uint32_t offsets[2];  ///< Of its records.
  std::uint64_t digest;      ///< Of the members that it asks for.
};

std::uint32_t common_bits(Rounds<HostThread>& rounds, std::uint32_t ours) {
  std::uint32_t all = ours;
  if (rounds.one_node) {
    // Host threads release and acquire with every word, so this round synchronizes too.
    reduce_small_in_node(
        rounds, Reduce<std::uint32_t>{Collective::kReduce, Reduction::kAnd, &all, &all, 1});
  } else {
    reduce_across_nodes(rounds, &all, 1, Reduction::kAnd);
  }
  return all;
}

}  // namespace

std::uint64_t digest_of(const std::vector<int>& ranks) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(ranks.data()), ranks.size() * sizeof(int)});
}

bool agree(Rounds<HostThread>& rounds, bool ours) { return common_bits(rounds, ours ? 1 : 0) != 0; }

bool agree(Call call, Team& team, Signature signature, bool ours) {
  CollectiveGuard rounds(HostThread{}, call, team, signature);
  return agree(rounds, ours);
}

bool are_equal(Call call, Team& team, Signature signature, std::uint64_t ours) {
  CollectiveGuard rounds(HostThread{}, call, team, signature);
  // If values differ, some member has a bit that is not common to all.
  const std::uint64_t low = common_bits(rounds, std::uint32_t(ours));
  const std::uint64_t high = common_bits(rounds, std::uint32_t(ours >> 32));
  return agree(rounds, (high << 32 | low) == ours);
}

Team* Teams::record_at(Side side, std::uint64_t offset) const {
  return reinterpret_cast<Team*>(spaces_[side]->arena.base() + offset);
}

Teams::Offsets Teams::allocate(const TeamPlan& plan) {
  Offsets offsets{kNoRecord, kNoRecord};
  try {
    for (const Side side : {kDeviceSide, kHostSide}) {
      offsets[side] = spaces_[side]->arena.allocate(plan.bytes(side));
    }
  } catch (const Error&) {
    release(offsets);
    if (release_resting()) return allocate(plan);
    throw;
  }
  return offsets;
}

bool Teams::release_resting() {
  const std::scoped_lock lock(retiring_);
  for (const std::uint64_t offset : resting_) release({offset, kNoRecord});
  return !std::exchange(resting_, {}).empty();
}

void Teams::release(Offsets offsets) {
  for (const Side side : {kDeviceSide, kHostSide}) {
    if (offsets[side] != kNoRecord) spaces_[side]->arena.release(offsets[side]);
  }
}

TeamHandle Teams::install(const TeamPlan& plan, Offsets ours, const std::vector<Offsets>& members) {
  Entry entry{ours, {}, record_at(kHostSide, ours[kHostSide])};
  const Side named = ours[kDeviceSide] != kNoRecord ? kDeviceSide : kHostSide;
  const std::uintptr_t address = address_of(record_at(named, ours[named]));
  const auto handle = TeamHandle(address | ++serial_ << kSerialShift);

  for (const Side side : {kDeviceSide, kHostSide}) {
    if (ours[side] == kNoRecord) continue;
    Space& space = *spaces_[side];
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      const Target record = space.target(plan.pes()[rank], members[rank][side]);
      if (record.direct != nullptr && record.pe != topology_.my_pe) {
        space.arena.follow(record.pe, members[rank][side] + plan.bytes(side));
      }
      entry.records[side].push_back(record);
    }
    const std::vector<std::byte> image = plan.image(side, handle, jobs_[side], entry.records[side],
                                                    spaces_[kDeviceSide]->peer_offsets);
    if (side == kDeviceSide) {
      AccessPool::current->copy(record_at(side, ours[side]), image.data(), image.size());
    } else {
      std::ranges::copy(image, reinterpret_cast<std::byte*>(entry.host));
    }
  }
  const std::scoped_lock lock(mutex_);
  entries_.emplace(address, std::move(entry));
  return handle;
}

void Teams::make_predefined(Bootstrap& bootstrap) {
  std::vector<int> everyone(topology_.n_pes);
  std::iota(everyone.begin(), everyone.end(), 0);
  const std::array<TeamPlan, kPredefinedTeams> plans{
      TeamPlan(everyone, topology_, true), TeamPlan(topology_.node_pes, topology_, false),
      TeamPlan(topology_.machine_pes, topology_, false),
      TeamPlan(topology_.same_local_rank(), topology_, false),
      TeamPlan({topology_.my_pe}, topology_, false)};
  std::array<Offsets, kPredefinedTeams> ours{};
  std::ranges::transform(plans, ours.begin(), [&](const TeamPlan& plan) { return allocate(plan); });
  const auto all = bootstrap.allgather(ours);
  for (std::size_t team = 0; team < plans.size(); ++team) {
    std::vector<Offsets> members;
    for (const int pe : plans[team].pes()) members.push_back(all[pe][team]);
    install(plans[team], ours[team], members);
    for (const Side side : {kDeviceSide, kHostSide}) {
      predefined_[side][team] = record_at(side, ours[team][side]);
    }
  }
}

TeamHandle Teams::public_handle(const Team& record) const {
  const Predefined& records = predefined_[kHostSide];
  const auto* const found = std::ranges::find(records, &record);
  return found == records.end() ? record.handle : TeamHandle(found - records.begin() + 1);
}

TeamHandle Teams::make(const std::vector<int>& pes, const Allgather& offer,
                       const std::function<bool(bool)>& agree) {
  std::optional<TeamPlan> plan;
  Offsets ours{kNoRecord, kNoRecord};
  FirstFailure failure;
  if (std::ranges::find(pes, topology_.my_pe) != pes.end()) {
    plan.emplace(pes, topology_, false);
    failure.attempt([&] { ours = allocate(*plan); });
  }
  const SplitOffer own{{std::uint32_t(ours[0]), std::uint32_t(ours[1])}, digest_of(pes)};
  const std::vector<Payload> offered = offer(bit_cast<Payload>(own));

  TeamHandle handle = TeamHandle::kInvalid;
  const auto join_members = [&] {
    std::vector<Offsets> members;
    for (std::size_t rank = 0; rank < pes.size(); ++rank) {
      const auto theirs = bit_cast<SplitOffer>(offered[rank]);
      if (theirs.digest != own.digest) {
        throw Error("this PE's team includes PE ", pes[rank], ", which asks for other members");
      }
      // The sign extension restores kNoRecord, and an arena has at most 1 GiB.
      members.push_back({std::uint64_t(std::int32_t(theirs.offsets[0])),
                         std::uint64_t(std::int32_t(theirs.offsets[1]))});
    }
    if (std::ranges::none_of(members, [](Offsets each) { return each[kHostSide] == kNoRecord; })) {
      handle = install(*plan, ours, members);
    }
  };
  if (plan) failure.attempt(join_members);
  if (agree(!failure)) return handle;

  handle != TeamHandle::kInvalid ? destroy(handle) : release(ours);
  throw OutOfMemory(failure.cause_or("another PE could not make the team"));
}

TeamHandle Teams::split(Call call, Team& parent, const std::vector<int>& parent_ranks,
                        Signature signature) {
  std::vector<int> pes(parent_ranks.size());
  std::ranges::transform(parent_ranks, pes.begin(),
                         [&](int rank) { return parent.members()[rank].record.pe; });
  CollectiveGuard rounds(HostThread{}, call, parent, signature);
  const auto offer = [&](Payload ours) {
    const Payload* all = exchange_payloads(rounds, [&](unsigned /*rank*/) { return ours; });
    std::vector<Payload> members(pes.size());
    std::ranges::transform(parent_ranks, members.begin(), [&](int rank) { return all[rank]; });
    return members;
  };
  return make(pes, offer, [&](bool ours) { return detail::agree(rounds, ours); });
}

TeamHandle Teams::join(const std::vector<int>& pes, const Allgather& allgather) {
  return make(pes, allgather, [&](bool ours) {
    return std::ranges::all_of(allgather({{ours, 0}}),
                               [](const Payload& theirs) { return theirs.words[0] != 0; });
  });
}

void Teams::destroy(TeamHandle handle) {
  std::unique_lock lock(mutex_);
  const auto node = entries_.extract(std::uint64_t(handle) & kRecordBits);
  lock.unlock();
  // Every word sent to a record has been received when its last call ends, since each round waits
  // for all of them.
  const Entry& entry = node.mapped();
  release({kNoRecord, entry.offsets[kHostSide]});
  retire({entry.offsets[kDeviceSide], entry.queued, entry.captured});
}

void Teams::note_queued(TeamHandle handle) {
  const std::scoped_lock lock(mutex_);
  ++entries_.at(std::uint64_t(handle) & kRecordBits).queued;
}

void Teams::note_captured(TeamHandle handle) {
  const std::scoped_lock lock(mutex_);
  entries_.at(std::uint64_t(handle) & kRecordBits).captured = true;
}

bool Teams::try_invalidate(const Retired& record) {
  Team* team = record_at(kDeviceSide, record.offset);
  if (record.queued != 0 && GroupAccess<HostThread>::load_acquire(&team->finished) != record.queued)
    return false;
  GroupAccess<HostThread>::store(reinterpret_cast<std::uint64_t*>(&team->handle),
                                 std::uint64_t(TeamHandle::kInvalid));
  return true;
}

void Teams::retire(Retired record) {
  const std::scoped_lock lock(retiring_);
  awaited_.push_back(record);
  std::erase_if(awaited_, [&](const Retired& each) {
    const bool is_invalid = try_invalidate(each);
    // A replay may be under way here or on a peer, so such a record lasts as long as the job.
    if (is_invalid && !each.captured) resting_.push_back(each.offset);
    return is_invalid;
  });
  for (; resting_.size() > kRestingRecords; resting_.pop_front()) {
    release({resting_.front(), kNoRecord});
  }
}

Team* Teams::look_up(std::uintptr_t address) const {
  const std::shared_lock lock(mutex_);
  const auto found = entries_.find(address);
  return found == entries_.end() ? nullptr : found->second.host;
}

std::vector<Target> Teams::records_of(std::uintptr_t address) const {
  const std::shared_lock lock(mutex_);
  for (const auto& [named, entry] : entries_) {
    if (address == address_of(entry.host)) return entry.records[kHostSide];
    if (address == named) return entry.records[kDeviceSide];
  }
  return {};
}

}  // namespace anyshmem::detail
