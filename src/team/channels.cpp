#include "team/channels.hpp"

#include <algorithm>
#include <anyshmem/detail/coll/alltoallv.hpp>
#include <cmath>

#include "team/teams.hpp"

namespace anyshmem::detail {
namespace {

/// All teams of a PE share this.
constexpr std::uint64_t kScratchBudget = 62 << 20;

/// A team takes half of what is left above the reserve, within these bounds. So the first teams are
/// the quickest, and some thirty more still get the least.
constexpr std::uint64_t kMostTeamScratch = 26 << 20;
constexpr std::uint64_t kLeastTeamScratch = 256 << 10;
constexpr std::uint64_t kScratchReserve = 32 * kLeastTeamScratch;

constexpr unsigned kMostChannels = 64;
/// Across nodes, each channel's round costs a command for each member and a quiet.
constexpr unsigned kMostChannelsAcrossNodes = 4;
/// With less than this for each member, a team has fewer channels.
constexpr std::uint64_t kLeastMemberScratch = 8 << 10;

constexpr std::uint64_t kNoCap = ~std::uint64_t{0};
constexpr std::uint64_t kNoOffset = ~std::uint64_t{0};

/// Collective. Returns the least of the members' first words, and that of their second words.
Payload least_of(Rounds<HostThread>& rounds, Payload ours) {
  const Payload* all = exchange_payloads(rounds, [&](unsigned /*rank*/) { return ours; });
  for (const Payload& theirs : std::span(all, rounds.size)) {
    for (const int k : {0, 1}) ours.words[k] = std::min(ours.words[k], theirs.words[k]);
  }
  sync(rounds);
  return ours;
}

/// Gives a third of `bytes` to a channel's inbox, and the rest to its stages. The headers come on
/// top.
ChannelLayout lay_out(const Team& team, std::uint64_t bytes) {
  ChannelLayout layout{};
  layout.size = team.size;
  layout.rank = team.rank;
  layout.one_node = team.n_nodes == 1;
  layout.in_gpu_memory = !AccessPool::heap_is_host;
  const bool takes_flagged = layout.one_node && team.size <= kMaxFlaggedMembers;
  const std::uint64_t slots = std::uint64_t{2} * team.size;
  const std::uint64_t each = bytes / slots;
  // Flagged data takes twice its size.
  layout.flagged_bytes = takes_flagged ? round_down(each / 6, kLineBytes) : 0;
  layout.stage_bytes =
      std::max(round_down(each - 2 * layout.flagged_bytes, 2 * kLineBytes), 2 * kLineBytes);
  layout.slot_words = kChannelHeaderWords + layout.flagged_bytes / 4;
  layout.inbox_at = round_up(sizeof(Team) + team.size * sizeof(Member), kLineBytes);
  layout.tickets_at = layout.inbox_at + slots * layout.slot_words * 8;
  layout.stages_at = layout.tickets_at + kLineBytes;
  layout.channel_bytes = round_up(layout.stages_at + slots * layout.stage_bytes, alignof(Team));
  return layout;
}

}  // namespace

Team* Channels::Entry::record(unsigned channel) const {
  return reinterpret_cast<Team*>(prepared.layout.own + channel * prepared.layout.channel_bytes);
}

std::optional<Channels::Prepared> Channels::find(const Team& team) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(&team);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.prepared);
}

std::uint64_t Channels::affordable_bytes() {
  const std::scoped_lock lock(mutex_);
  release_finished();
  const std::uint64_t spare =
      kScratchBudget - std::min(kScratchBudget, bytes_in_use_ + kScratchReserve);
  return std::clamp(spare / 2, kLeastTeamScratch, kMostTeamScratch);
}

void Channels::allocate(Entry& entry) {
  const std::scoped_lock lock(mutex_);
  if (bytes_in_use_ + entry.bytes() > kScratchBudget) {
    throw Error("the channels of ", entries_.size() + kept_for_graphs_, " teams fill the ",
                format_bytes(kScratchBudget), " set aside for them; ",
                kept_for_graphs_ == 0
                    ? "destroy some of those teams"
                    : concat(kept_for_graphs_,
                             " of those have been destroyed, but a team "
                             "that a graph has captured keeps its channels until finalize"));
  }
  entry.prepared.layout.own = space_.arena.base() + space_.arena.allocate(entry.bytes());
  entry.prepared.layout.window = space_.arena.base();
  bytes_in_use_ += entry.bytes();
}

/// Maps the members' channels, and writes the records of ours.
void Channels::connect(Entry& entry, const Team& team, const Payload* offsets) {
  ChannelLayout& layout = entry.prepared.layout;
  // The members follow the record, in storage that has the record's alignment.
  std::vector<Team> image(round_up(layout.inbox_at, sizeof(Team)) / sizeof(Team));
  Team& record = image.front();
  record.epoch = kFirstEpoch;
  record.size = team.size;
  record.rank = team.rank;
  record.n_nodes = 1;  // Whatever the paths, every member sends its header to every other.
  record.slot_words = layout.slot_words;
  record.inbox_at = layout.inbox_at;
  record.directory_at = layout.tickets_at;
  record.handle = team.handle;
  record.job = job_;

  const std::span members(record.members(), team.size);
  for (int rank = 0; rank < team.size; ++rank) {
    const int pe = team.members()[rank].record.pe;
    const Target first = space_.target(pe, offsets[rank].words[0]);
    if (first.direct != nullptr && rank != team.rank) {
      space_.arena.follow(pe, offsets[rank].words[0] + entry.bytes());
    }
    members[rank] = {first, space_.peer_offsets[pe]};
    if (rank < kMaxFlaggedMembers) layout.members[rank] = first.direct;
  }
  AccessPool::current->zero(layout.own, entry.bytes());
  for (unsigned channel = 0; channel < entry.channels; ++channel) {
    AccessPool::current->copy(entry.record(channel), image.data(), layout.inbox_at);
    for (Member& member : members) member.record = member.record + layout.channel_bytes;
  }
}

Channels::Entry Channels::create(Rounds<HostThread>& rounds) {
  const Team& team = rounds.team;
  const auto [bytes, multiprocessors] =
      least_of(rounds, {{affordable_bytes(), std::uint64_t(multiprocessors_)}}).words;
  const std::uint64_t most = team.n_nodes == 1 ? kMostChannels : kMostChannelsAcrossNodes;
  Entry entry;
  entry.channels = std::clamp<std::uint64_t>(bytes / team.size / kLeastMemberScratch, 1,
                                             std::min(most, multiprocessors));
  entry.prepared.layout = lay_out(team, bytes / entry.channels);

  FirstFailure failure;
  failure.attempt([&] { allocate(entry); });
  const Payload offset{
      {failure ? kNoOffset : std::uint64_t(entry.prepared.layout.own - space_.arena.base()), 0}};
  const Payload* offsets = exchange_payloads(rounds, [&](unsigned /*rank*/) { return offset; });
  if (std::none_of(offsets, offsets + team.size,
                   [](const Payload& each) { return each.words[0] == kNoOffset; })) {
    failure.attempt([&] { connect(entry, team, offsets); });
  }
  if (agree(rounds, !failure)) return entry;
  if (offset.words[0] != kNoOffset) release(entry);
  throw OutOfMemory(failure.cause_or("another PE has no room for the team's channels"));
}

Channels::Prepared Channels::prepare(Call call, Team& team, Options options) {
  if (team.size > kMaxChannelMembers) {
    throw Error("the team has ", team.size, " PEs, but channels serve at most ",
                kMaxChannelMembers);
  }
  CollectiveGuard rounds(HostThread{}, call, team, {Collective::kPrepare});
  const std::uint64_t wanted = options.multiprocessors > 0 ? options.multiprocessors : kNoCap;
  const std::uint64_t cap = least_of(rounds, {{wanted, 0}}).words[0];
  std::optional<Entry> created;
  if (!find(team)) created = create(rounds);

  const std::scoped_lock lock(mutex_);
  Entry& entry = created ? entries_[&team] = *created : entries_.at(&team);
  entry.prepared.usable = std::min<std::uint64_t>(entry.channels, cap);
  entry.prepared.is_capped = cap != kNoCap || is_overbooked_;
  const auto timeout_ns = std::uint64_t(std::ceil(std::min(options.timeout_s, 1e9) * 1e9));
  for (unsigned channel = 0; channel < entry.channels; ++channel) {
    AccessPool::current->copy(&entry.record(channel)->timeout_ns, &timeout_ns, sizeof timeout_ns);
  }
  return entry.prepared;
}

void Channels::note_queued(const Team& team, unsigned groups) {
  const std::scoped_lock lock(mutex_);
  entries_.at(&team).queued += groups;
}

void Channels::note_captured(const Team& team) {
  const std::scoped_lock lock(mutex_);
  entries_.at(&team).captured = true;
}

void Channels::destroy(const Team& team) {
  const std::scoped_lock lock(mutex_);
  const auto node = entries_.extract(&team);
  // A replay may be under way here or on a peer, so captured channels last as long as the job.
  if (node) node.mapped().captured ? void(++kept_for_graphs_) : awaited_.push_back(node.mapped());
}

void Channels::release(const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  space_.arena.release(entry.prepared.layout.own - space_.arena.base());
  bytes_in_use_ -= entry.bytes();
}

/// A call ends only when it has received all that the members send it, so none writes here later.
void Channels::release_finished() {
  std::erase_if(awaited_, [&](const Entry& entry) {
    if (GroupAccess<HostThread>::load_acquire(&entry.record(0)->finished) != entry.queued) {
      return false;
    }
    release(entry);
    return true;
  });
}

}  // namespace anyshmem::detail
