#include "team/active_sets.hpp"

namespace anyshmem::detail {
namespace {

std::uint64_t read_link(Call call, Target at) {
  return at.direct != nullptr ? device::load_acquire(reinterpret_cast<std::uint64_t*>(at.direct))
                              : proxied_read(call, at, 8).words[0];
}

template <class Arrived>
void await_member(Call call, int pe, Arrived arrived) {
  spin(call, arrived, [&] { return ErrorRecord{Cause::kActiveSetStalled, std::uint64_t(pe)}; });
}

}  // namespace

TeamHandle ActiveSets::team_of(Call call, int start, int stride, int size, std::uint64_t sync) {
  const Key key{std::uint64_t(start) << 42 | std::uint64_t(stride) << 21 | size, sync};
  return team_under(call, key, [&] {
    std::vector<int> pes(size);
    for (int rank = 0; rank < size; ++rank) pes[rank] = start + rank * stride;
    return pes;
  });
}

TeamHandle ActiveSets::team_with_id(Call call, std::uint64_t id, int size, int rank) {
  list(allocate(sizeof(Listing)), {kRankWithId | std::uint64_t(size) << 21 | rank, id});
  std::vector<int> pes(size, -1);
  int missing = size;
  const auto has_id = [&](Key key) {
    return key.second == id && key.first >> 62 == kRankWithId >> 62;
  };
  const auto find_members = [&] {
    for (int pe = 0; pe < topology_.n_pes && missing > 0; ++pe) {
      if (std::ranges::find(pes, pe) != pes.end()) continue;
      const auto [key, offset] = claim_listing(call, pe, has_id);
      if (offset == 0) continue;
      const int their_size = int(key.first >> 21 & 0x1f'ffff);
      const int their_rank = int(key.first & 0x1f'ffff);
      if (their_size != size) {
        throw JobError("mismatch: this PE asks for a team of ", size, " PEs, but PE ", pe,
                       " for one of ", their_size, " with the same unique id");
      }
      if (pes[their_rank] >= 0) {
        throw JobError("mismatch: PEs ", pes[their_rank], " and ", pe, " both ask for index ",
                       their_rank, " with the same unique id");
      }
      pes[their_rank] = pe;
      --missing;
    }
    return missing == 0;
  };
  spin(call, find_members, [&] {
    return ErrorRecord{Cause::kActiveSetStalled, ~std::uint64_t{0}, std::uint64_t(missing)};
  });
  // Later teams of the same members meet on the same record.
  return team_under(call, {kListOfPes, digest_of(pes)}, [&] { return pes; });
}

TeamHandle ActiveSets::team_under(Call call, Key key,
                                  const std::function<std::vector<int>()>& members) {
  if (const std::shared_lock lock(mutex_); by_key_.contains(key)) {
    if (const TeamHandle team = by_key_.at(key); team != TeamHandle::kInvalid) return team;
  }
  std::unique_lock lock(mutex_);
  const bool is_first = by_key_.try_emplace(key, TeamHandle::kInvalid).second;
  lock.unlock();
  require(call, is_first, {Cause::kSecondCaller});

  const TeamHandle team = make_team(call, members(), key);
  lock.lock();
  return by_key_[key] = team;
}

std::uint64_t ActiveSets::allocate(std::uint64_t bytes) {
  try {
    return space_.arena.allocate(bytes);
  } catch (const Error& error) {
    // The other members would wait for this one for ever.
    throw JobError(error.what(), "; an active set takes a team for each pSync, so reuse those");
  }
}

TeamHandle ActiveSets::make_team(Call call, const std::vector<int>& pes, Key key) {
  const TeamPlan plan(pes, topology_, false);
  const std::uint64_t bytes = round_up(plan.bytes(kHostSide), alignof(Listing));
  const Teams::Offsets ours{Teams::kNoRecord, allocate(bytes + sizeof(Listing))};
  Listing& listing = list(ours[kHostSide] + bytes, key);

  std::vector<Teams::Offsets> members;
  for (const int pe : pes) {
    std::uint64_t theirs = 0;
    await_member(call, pe, [&] {
      if (theirs == 0)
        theirs = claim_listing(call, pe, [&](Key listed) { return listed == key; }).second;
      return theirs != 0;
    });
    members.push_back({Teams::kNoRecord, theirs - bytes});
  }
  const TeamHandle team = teams_.install(plan, ours, members);
  device::store_relaxed(&listing.is_ready, std::uint64_t{1});
  for (std::size_t rank = 0; rank < pes.size(); ++rank) {
    const Target theirs = space_.target(pes[rank], members[rank][kHostSide] + bytes);
    await_member(call, pes[rank],
                 [&] { return read_link(call, theirs + offsetof(Listing, is_ready)) != 0; });
  }
  return team;
}

ActiveSets::Listing& ActiveSets::list(std::uint64_t offset, Key key) {
  auto& listing = *reinterpret_cast<Listing*>(space_.arena.base() + offset);
  Team& head = *teams_.world(kHostSide);
  const std::scoped_lock lock(mutex_);
  listing = {key.first, key.second, head.next_set, 0};
  device::store_relaxed(&head.next_set, offset);  // On the host it releases, to read_link().
  return listing;
}

std::pair<ActiveSets::Key, std::uint64_t> ActiveSets::claim_listing(
    Call call, int pe, const std::function<bool(Key)>& matches) {
  std::unique_lock lock(mutex_);
  Seen& seen = seen_[pe];
  lock.unlock();

  const std::scoped_lock one_reader(seen.mutex);
  const Target head = teams_.world(kHostSide)->members()[pe].record;
  const std::uint64_t newest = read_link(call, head + offsetof(Team, next_set));
  for (std::uint64_t at = newest; at != seen.newest;) {
    const auto field = [&](std::size_t in) { return read_link(call, space_.target(pe, at + in)); };
    seen.unclaimed[{field(offsetof(Listing, set)), field(offsetof(Listing, sync))}] = at;
    at = field(offsetof(Listing, next));
  }
  seen.newest = newest;
  const auto found =
      std::ranges::find_if(seen.unclaimed, [&](const auto& entry) { return matches(entry.first); });
  if (found == seen.unclaimed.end()) return {};
  const auto claimed = seen.unclaimed.extract(found);
  return {claimed.key(), claimed.mapped()};
}

}  // namespace anyshmem::detail
