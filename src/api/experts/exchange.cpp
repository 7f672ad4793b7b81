#include "api/experts/exchange.hpp"

#include <algorithm>
#include <anyshmem/detail/coll/alltoallv.hpp>
#include <cmath>

#include "api/experts/rounds.hpp"
#include "api/stream_entry.hpp"

namespace anyshmem::detail::experts {
namespace {

constexpr Signature kMaking{Collective::kPrepare, kMakingExchange};
constexpr Signature kDestroying{Collective::kPrepare, kDestroyingExchange};
constexpr double kLongestPatience = 1e6;

std::vector<Payload> gather(Call call, Team& team, Payload ours) {
  CollectiveGuard rounds(HostThread{}, call, team, kMaking);
  const Payload* all = exchange_payloads(rounds, [&](unsigned /*rank*/) { return ours; });
  std::vector<Payload> copy(all, all + team.size);
  sync(rounds);
  return copy;
}

int movement_of(const anyshmem_experts_options& options) {
  return options.movement != ANYSHMEM_BY_TOPOLOGY ? options.movement
                                                  : int(runtime().settings().expert_tokens);
}

void check(const Team& team, const anyshmem_experts_options& options) {
  check_range("the number of ranks", team.size, 1, ANYSHMEM_MAX_EXPERTS);
  check_range("round_tokens", std::int64_t(options.round_tokens), 1, ANYSHMEM_MAX_TOKENS);
  check_range("the hidden size", std::int64_t(options.hidden), 1, ANYSHMEM_MAX_HIDDEN);
  check_range("top-k", options.top_k, 1, ANYSHMEM_MAX_TOP_K);
  check_range("the number of experts", options.experts, 1, ANYSHMEM_MAX_EXPERTS);
  check_range("movement", options.movement, ANYSHMEM_BY_TOPOLOGY, ANYSHMEM_PULL);
  if (std::isnan(options.mask_after_s) || options.mask_after_s < 0) {
    throw Error("mask_after_s is ", options.mask_after_s, ", but must be 0 or more");
  }
}

/// Collective. The ranks compare first, so that all of them refuse a wrong option or none does.
anyshmem_experts_options agreed(Call call, Team& team, anyshmem_experts_options options) {
  options.movement = movement_of(options);
  const auto compare = [&](const char* name, auto ours) {
    const std::vector<Payload> all =
        gather(call, team, {{bit_cast<Bits<decltype(ours)>>(ours), 0}});
    for (int rank = 0; rank < team.size; ++rank) {
      const auto theirs = bit_cast<decltype(ours)>(Bits<decltype(ours)>(all[rank].words[0]));
      if (all[rank].words[0] == all[team.rank].words[0]) continue;
      throw Error("the ranks disagree on ", name, ": rank ", team.rank, " has ", ours,
                  ", but rank ", rank, " has ", theirs);
    }
  };
  compare("the hidden size", options.hidden);
  compare("the tokens of a round", options.round_tokens);
  compare("top-k", options.top_k);
  compare("the number of experts", options.experts);
  compare("the movement of tokens (ANYSHMEM_EXPERT_TOKENS)", options.movement);
  compare("the seconds after which a rank is masked", options.mask_after_s);
  compare("whole_calls", options.whole_calls);
  return options;
}

/// Over a link, stores are faster than loads. On one GPU, pulling saves all copies but one. But a
/// rank that is masked in the middle of pulling would load the tokens of a later round.
bool prefers_pulling(const Team& team, const anyshmem_experts_options& options) {
  if (options.mask_after_s != 0) return false;
  const auto gpu_of = [&](int rank) {
    return runtime().topology().gpu_of[team.members()[rank].record.pe];
  };
  for (int rank = 0; rank < team.size; ++rank) {
    if (gpu_of(rank) != gpu_of(team.rank_in(team.node_of(rank), 0))) return false;
  }
  return true;
}

}  // namespace

void check_range(const char* name, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  throw Error(name, " is ", value, ", but must be from ", least, " to ", most);
}

Placement placement_of(const Team& team, const anyshmem_experts_options& options) {
  check(team, options);
  const int movement = movement_of(options);
  return {team, options,
          movement == ANYSHMEM_BY_TOPOLOGY ? prefers_pulling(team, options)
                                           : movement == ANYSHMEM_PULL};
}

Exchange::Exchange(Call call, Team& team, const anyshmem_experts_options& options, std::uint64_t id)
    : id_(id),
      options_(agreed(call, team, options)),
      team_(runtime().teams().public_handle(team)),
      nodes_(team.n_nodes),
      is_in_heap_(team.size == runtime().topology().n_pes),
      has_lasting_network_(runtime().network_outlives_pes()),
      placement_(placement_of(team, options_)) {
  const std::vector<Target> buffers = allocate(call, team);
  try {
    connect(team, buffers);
    if (buffer_.patience_ns != 0) runtime().expect_losses(buffers, placement_.bytes);
    survival::watch(*this);  // Before the barrier, after which a rank may die.
    agree(call, team, kMaking, true);
  } catch (const Error& error) {
    survival::forget(*this);
    throw JobError(error.what());  // The other ranks are waiting.
  }
}

Exchange::~Exchange() { survival::forget(*this); }

/// Only all PEs together can allocate in the heap.
std::vector<Target> Exchange::allocate(Call call, Team& team) {
  Space& space = runtime().device_space();
  constexpr std::uint64_t kNoRoom = ~std::uint64_t{0};
  std::uint64_t offset = kNoRoom;
  FirstFailure failure;
  if (!is_in_heap_) {
    failure.attempt([&] { offset = space.arena.allocate(placement_.bytes); });
  } else if (void* block = host::allocate(call, placement_.bytes, 1, kRowAlignment, false)) {
    offset = static_cast<std::byte*>(block) - space.arena.base();
  }
  const std::vector<Payload> offsets = gather(call, team, {{offset, 0}});
  const auto full = std::ranges::find(offsets, kNoRoom, [](Payload each) { return each.words[0]; });
  if (full != offsets.end()) {
    if (offset != kNoRoom) space.arena.release(offset);
    throw OutOfMemory("rank ", full - offsets.begin(), " has no room for the exchange's ",
                      format_bytes(placement_.bytes), " in ",
                      is_in_heap_ ? "the heap" : "the memory that is set aside for teams",
                      "; take fewer tokens in a round");
  }
  std::vector<Target> buffers;
  for (int rank = 0; rank < team.size; ++rank) {
    pes_.push_back(team.members()[rank].record.pe);
    buffers.push_back(space.target(pes_.back(), offsets[rank].words[0]));
  }
  return buffers;
}

void Exchange::connect(const Team& team, const std::vector<Target>& buffers) {
  const auto is_mapped = [](const Target& target) { return target.direct != nullptr; };
  for (const Target& theirs : buffers) {
    if (is_in_heap_ || !is_mapped(theirs) || theirs.pe == pes_[team.rank]) continue;
    runtime().device_space().arena.follow(theirs.pe, theirs.offset + placement_.bytes);
  }
  const Placement::Tables tables = placement_.tables(team, buffers);
  pinned_ = runtime().platform().allocate_pinned(
      team.size * sizeof(RankStatus) + (2 + ANYSHMEM_MAX_EXPERTS) * sizeof(std::uint32_t));
  std::byte* own = buffers[team.rank].direct;
  buffer_ = {.progress = reinterpret_cast<Progress*>(own),
             .peers = reinterpret_cast<Peer*>(own + placement_.peers_at),
             .holders = reinterpret_cast<Holder*>(own + placement_.holders_at),
             .relays = reinterpret_cast<Relay*>(own + placement_.relays_at),
             .parcel = own + placement_.own_parcel_at,
             .returns_at = placement_.returns_at,
             .set_bytes = placement_.set_bytes,
             .replies_bytes = placement_.replies * placement_.parcel_bytes,
             .sets = placement_.sets,
             .rank = unsigned(team.rank),
             .size = unsigned(team.size),
             .n_holders = unsigned(tables.holders.size()),
             .stores_to_holders = std::ranges::any_of(tables.holders, is_mapped, &Holder::parcel),
             .uses_network = !std::ranges::all_of(buffers, is_mapped),
             .shares_gateways = placement_.shares_gateways,
             .patience_ns =
                 std::uint64_t(std::ceil(std::min(options_.mask_after_s, kLongestPatience) * 1e9)),
             .statuses = static_cast<RankStatus*>(pinned_.get()),
             .traffic = options_.counts_traffic
                            ? reinterpret_cast<Traffic*>(own + placement_.traffic_at)
                            : nullptr,
             .tallies = reinterpret_cast<std::uint32_t*>(own + placement_.tallies_at)};

  std::vector<std::byte> image(placement_.parcels_at);
  const auto write = [&](std::uint64_t at, auto items) {
    std::ranges::copy(std::as_bytes(items), image.data() + at);
  };
  Progress progress{};
  progress.epoch = 1;
  write(0, std::span(&progress, 1));
  write(placement_.peers_at, std::span(tables.peers));
  write(placement_.holders_at, std::span(tables.holders));
  write(placement_.relays_at, std::span(tables.relays));
  AccessPool::current->copy(own, image.data(), image.size());
}

void Exchange::release(Call call) {
  Team* team = is_in_heap_ ? nullptr : require_team(HostThread{}, call, team_);
  runtime().platform().synchronize();
  runtime().captures().revoke(buffer_.progress, 1, Revoked::kMemory);
  if (has_lasting_network_ && misses_pe()) survival::note_missing_pe();
  // A rank that is masked cannot be waited for, and may yet write here.
  if (buffer_.patience_ns != 0 || survival::has_lost_pe()) return report();
  say_farewell(*this, own_stream());
  finish(own_stream());
  if (is_in_heap_) return host::release(call, buffer_.progress);
  quiet(HostThread{}, call);
  agree(call, *team, kDestroying, true);
  Arena& arena = runtime().device_space().arena;
  arena.release(buffer_.own(0) - arena.base());
}

std::uint32_t* Exchange::results() const {
  return reinterpret_cast<std::uint32_t*>(buffer_.statuses + buffer_.size);
}

Permit Exchange::permit_for(void* stream) const {
  return queue_on(stream, {buffer_.progress}).permit;
}

void Exchange::admit(std::uint64_t rounds, bool is_whole) const {
  if (options_.whole_calls && !is_whole) throw Error("the exchange was made for whole calls");
  if (rounds > 1 && buffer_.patience_ns != 0) {
    throw Error("this call takes ", rounds, " rounds, but an exchange with masks allows only one");
  }
  if (lanes_[(rounds_ + 1) % 2].is_awaited()) {
    throw Error("the last call but one has not been received; only two can be under way");
  }
  if (rounds > 1 && lanes_[rounds_ % 2].is_awaited()) {
    throw Error("the last call has not been received, and this one takes ", rounds, " rounds");
  }
}

void Exchange::give_up_pending() {
  for (Lane& lane : lanes_) lane.is_given_up = true;
}

std::uint64_t Exchange::keep(const Pending& round) {
  lanes_[rounds_ % 2] = {rounds_, round};
  return rounds_;
}

Exchange::Pending Exchange::take(std::uint64_t number) {
  Lane& lane = lanes_[number % 2];
  const std::optional<Pending> pending =
      lane.number == number ? std::exchange(lane.pending, std::nullopt) : std::nullopt;
  if (!pending)
    throw Error("call ", number, " is not pending: it has been received, or never sent");
  return *pending;
}

bool Exchange::misses_pe() const {
  if (buffer_.patience_ns == 0) return false;
  std::vector<Peer> peers(buffer_.size);
  AccessPool::current->copy(peers.data(), buffer_.peers, peers.size() * sizeof(Peer));
  return std::ranges::any_of(peers, [](const Peer& peer) { return peer.mask != Mask::kNone; });
}

bool Exchange::outlives(int pe) {
  if (buffer_.patience_ns == 0 || (buffer_.uses_network && !has_lasting_network_)) return false;
  const auto member = std::ranges::find(pes_, pe);
  if (member != pes_.end()) {
    device::store_relaxed(&buffer_.statuses[member - pes_.begin()].is_dead, 1U);
  }
  return true;
}

void Exchange::report() {
  for (unsigned rank = 0; rank < buffer_.size; ++rank) {
    const std::atomic_ref reason(buffer_.statuses[rank].masked_for);
    if (reason == MaskReason::kNone) continue;
    const MaskReason why = reason.exchange(MaskReason::kNone);
    if (why == MaskReason::kNone) continue;
    failure::say(concat("rank ", rank, " (PE ", pes_[rank], ") ",
                        why == MaskReason::kDead ? survival::fate_of(pes_[rank])
                        : why == MaskReason::kWentOn
                            ? "has gone on without this one"
                            : concat("has been silent for ", options_.mask_after_s, " s"),
                        "; dispatch and combine mask it, and leave out its tokens and experts"));
  }
}

}  // namespace anyshmem::detail::experts
