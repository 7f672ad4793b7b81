#include "runtime/active_sets.hpp"

namespace anyshmem::detail {
namespace {

/// In a record's key once its owner has filled it in. Until then nobody else may write to it.
constexpr std::uint64_t kSetReady = std::uint64_t{1} << 63;

std::uint64_t read_link(Call call, Target at) {
  return at.direct != nullptr ? device::load_acquire(reinterpret_cast<std::uint64_t*>(at.direct))
                              : proxied_read(call, at, 8).words[0];
}

template <class Arrived>
void await_member(Call call, int pe, Arrived arrived) {
  spin(call, arrived, [&] { return Problem{Cause::kActiveSetStalled, std::uint64_t(pe)}; });
}

}  // namespace

TeamHandle ActiveSets::team_of(Call call, int start, int stride, int size) {
  const std::uint64_t key = std::uint64_t(start) << 42 | std::uint64_t(stride) << 21 | size;
  if (const std::shared_lock lock(mutex_); by_key_.contains(key)) return by_key_.at(key);

  std::vector<int> pes(size);
  for (int rank = 0; rank < size; ++rank) pes[rank] = start + rank * stride;
  const TeamPlan plan(pes, topology_, false);
  const Teams::Offsets ours{Teams::kNoRecord, space_.arena.allocate(plan.bytes(kHostSide))};
  Team& record = list_record(ours[kHostSide], key);

  std::vector<Teams::Offsets> members(size, {Teams::kNoRecord, 0});
  for (int rank = 0; rank < size; ++rank) {
    std::uint64_t& offset = members[rank][kHostSide];
    await_member(call, pes[rank], [&] {
      offset = find_record(call, pes[rank], key);
      return offset != 0;
    });
  }
  const TeamHandle handle = teams_.install(plan, ours, members);
  device::store_relaxed(&record.set_key, key | kSetReady);
  for (int rank = 0; rank < size; ++rank) {
    const Target theirs = space_.target(pes[rank], members[rank][kHostSide]);
    await_member(call, pes[rank],
                 [&] { return read_link(call, theirs + offsetof(Team, set_key)) != key; });
  }
  const std::scoped_lock lock(mutex_);
  return by_key_[key] = handle;
}

Team& ActiveSets::list_record(std::uint64_t offset, std::uint64_t key) {
  Team& record = *reinterpret_cast<Team*>(space_.arena.base() + offset);
  Team& head = *teams_.world(kHostSide);
  const std::scoped_lock lock(mutex_);
  record.set_key = key;
  record.next_set = head.next_set;
  device::store_relaxed(&head.next_set, offset);  // On the host it releases, to read_link().
  return record;
}

std::uint64_t ActiveSets::find_record(Call call, int pe, std::uint64_t key) const {
  Target link = teams_.world(kHostSide)->members()[pe].record;
  while (const std::uint64_t next = read_link(call, link + offsetof(Team, next_set))) {
    link = space_.target(pe, next);
    if ((read_link(call, link + offsetof(Team, set_key)) & ~kSetReady) == key) return next;
  }
  return 0;
}

}  // namespace anyshmem::detail
