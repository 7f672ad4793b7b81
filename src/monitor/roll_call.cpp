#include "monitor/roll_call.hpp"

#include <algorithm>
#include <anyshmem/abi/report.hpp>
#include <thread>

#include "diag/failure.hpp"
#include "util/name_pes.hpp"

namespace anyshmem::detail {
namespace {

using std::chrono_literals::operator""ms;

/// A PE that is running has heard a summons within this,
constexpr auto kHears = 1000ms;
/// and has answered within this, even if it must look up lines in a large program.
constexpr auto kAnswers = 4000ms;
/// mpirun passes on each PE's output apart, so the last line lets the others go ahead by this.
constexpr auto kHeadStart = 50ms;
constexpr std::size_t kMostWaitsInCycle = 4;

using Text = std::array<char, 1024>;

/// A PE's part in the calls of one kind. It is only a layout: all access goes through StatusPages.
struct Sheet {
  struct FromOthers {
    std::uint64_t summons;
    std::uint64_t closed;
  } from_others;
  struct Progress {
    std::uint64_t heard;     ///< A round,
    std::uint64_t answered;  ///< and one to which the rest belongs.
  } progress;
  struct Numbers {
    std::uint64_t alone_ns;
    std::uint32_t has_failed;
    std::uint32_t n_awaited;
    std::array<int, Report::kMaxAbsent> awaited;
  } numbers;
  Text alone;
  Text dependent;
};

struct StatusPage {
  std::array<Sheet, 2> sheets;
  struct Failure {
    Text cause;
    alignas(16) int gone;
  } failure;
};

/// The offset in a StatusPage of a member of a Sheet.
#define ANYSHMEM_AT(member) (occasion * sizeof(Sheet) + offsetof(Sheet, member))

Text as_text(const std::string& string) {
  Text text{};
  string.copy(text.data(), text.size() - 1);
  return text;
}

StatusPages::Clock::time_point from_now(std::chrono::milliseconds time) {
  return StatusPages::Clock::now() + time;
}

std::string free_pes(const std::vector<int>& pes) {
  return concat(name_pes(pes), pes.size() == 1 ? ", which is" : ", which are",
                " in no wait of the library");
}

}  // namespace

RollCall::RollCall(Bootstrap& bootstrap, Space& host_space, Proxy* proxy,
                   std::function<bool()> gives_way)
    : pages_(bootstrap, host_space, proxy, sizeof(StatusPage)), gives_way_(std::move(gives_way)) {}

std::optional<RollCall::Summons> RollCall::pending(Occasion occasion) const {
  const auto posted = pages_.read<Sheet::FromOthers>(pages_.my_pe(), ANYSHMEM_AT(from_others),
                                                     StatusPages::Clock::time_point());
  const auto summons = bit_cast<Summons>(posted->summons);
  return summons.round > attended_[occasion] ? std::optional(summons) : std::nullopt;
}

RollCall::Closing RollCall::closing_word() const {
  const Occasion occasion = kFailure;
  return Closing(
      pages_.read<Sheet::FromOthers>(pages_.my_pe(), ANYSHMEM_AT(from_others), from_now(0ms))
          ->closed);
}

RollCall::Alarm RollCall::hear_alarm() const {
  const int from = int(pending(kFailure).value_or(Summons{}).from);
  const auto failure =
      pages_.read<StatusPage::Failure>(from, offsetof(StatusPage, failure), from_now(kHears));
  if (!failure) return {concat("PE ", from, " has told of a failure, and then fallen silent")};
  return {failure->cause.data(), failure->gone};
}

void RollCall::sound_alarm(const Alarm& alarm) {
  gone_ = alarm.gone;
  pages_.write(pages_.my_pe(), offsetof(StatusPage, failure),
               StatusPage::Failure{as_text(alarm.cause), alarm.gone});
}

/// In the order in which they are asked. The two ends of a job are the least likely to share a
/// fate.
std::vector<int> RollCall::chairs() const {
  const int last = pages_.n_pes() - 1;
  return {gone_ == 0 ? 1 : 0, gone_ == last ? last - 1 : last, pages_.my_pe()};
}

bool RollCall::await(Occasion occasion, Seconds limit, const std::function<bool()>& holds) const {
  for (const auto start = StatusPages::Clock::now(); !holds(); std::this_thread::sleep_for(3ms)) {
    if (StatusPages::Clock::now() - start > limit || (occasion == kStall && gives_way_()))
      return false;
  }
  return true;
}

void RollCall::publish(Occasion occasion, const Answer& answer) const {
  const PeStatus& status = answer.status;
  Sheet::Numbers numbers{status.alone_ns, status.has_failed ? 1U : 0U, 0, {}};
  numbers.n_awaited = std::min(status.awaited.size(), numbers.awaited.size());
  std::copy_n(status.awaited.begin(), numbers.n_awaited, numbers.awaited.begin());
  pages_.write(pages_.my_pe(), ANYSHMEM_AT(numbers), numbers);
  pages_.write(pages_.my_pe(), ANYSHMEM_AT(alone), as_text(answer.alone));
  pages_.write(pages_.my_pe(), ANYSHMEM_AT(dependent), as_text(answer.dependent));
}

void RollCall::attend(Occasion occasion, const std::function<Answer()>& speak) {
  const int me = pages_.my_pe();
  const std::vector<int> candidates = chairs();
  std::size_t asked = 0;
  Summons call = pending(occasion).value_or(Summons{attended_[occasion] + 1, 0, 0});
  const auto summon = [&](int pe, int chair) {
    pages_.write(pe, ANYSHMEM_AT(from_others.summons),
                 Summons{call.round, unsigned(chair), unsigned(me)});
  };
  const auto ask_next_chair = [&] {
    const int chair = candidates[std::min(asked++, candidates.size() - 1)];
    summon(chair, chair);
  };
  bool has_joined = false;
  const auto join = [&] {
    const std::optional<Summons> summons = pending(occasion);
    if (has_joined || !summons) return has_joined;
    call = *summons;
    for (int pe = 0; call.chair == me && pe < pages_.n_pes(); ++pe) {
      if (pe != me && pe != gone_) summon(pe, me);
    }
    return has_joined = true;
  };

  pages_.write(me, ANYSHMEM_AT(progress.heard), std::uint64_t{call.round});
  if (!join()) ask_next_chair();
  join();
  publish(occasion, speak());
  for (; !await(occasion, kHears, join); ask_next_chair()) {
    if (occasion == kStall && gives_way_()) return;
  }
  attended_[occasion] = call.round;
  pages_.write(me, ANYSHMEM_AT(progress), Sheet::Progress{call.round, call.round});

  if (call.chair == me) {
    conclude(occasion, call.round);
  } else if (occasion == kFailure) {
    await(occasion, kHears + kAnswers, [&] { return closing_word() != kOpen; });
  }
}

std::vector<PeStatus> RollCall::gather(Occasion occasion, std::uint64_t round) const {
  struct Hearing {
    int pe;
    StatusPages::Reading reading;
    bool has_heard = false;
  };
  const auto look_at = [&](int pe) {
    return pages_.read(pe, ANYSHMEM_AT(progress), sizeof(Sheet::Progress));
  };
  std::vector<Hearing> open;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    if (pe != gone_) open.push_back({pe, look_at(pe)});
  }
  std::vector<Hearing> answered;
  const auto silent_at = from_now(kHears);
  const auto is_settled = [&](Hearing& hearing) {
    if (hearing.reading.await(from_now(0ms))) {
      const auto progress = hearing.reading.as<Sheet::Progress>();
      if (progress.answered >= round) {
        answered.push_back(
            {hearing.pe, pages_.read(hearing.pe, ANYSHMEM_AT(numbers), sizeof(Sheet::Numbers))});
        return true;
      }
      hearing = {hearing.pe, look_at(hearing.pe), progress.heard >= round};
    }
    return !hearing.has_heard && StatusPages::Clock::now() > silent_at;
  };
  await(occasion, kAnswers, [&] {
    std::vector<Hearing> still_open;
    for (Hearing& hearing : open) {
      if (!is_settled(hearing)) still_open.push_back(std::move(hearing));
    }
    open = std::move(still_open);
    return open.empty();
  });

  std::vector<PeStatus> statuses(pages_.n_pes());
  const auto deadline = from_now(kHears);
  for (Hearing& hearing : answered) {
    if (!hearing.reading.await(deadline)) continue;
    const auto numbers = hearing.reading.as<Sheet::Numbers>();
    PeStatus& status = statuses[hearing.pe];
    status = {true, numbers.has_failed != 0, numbers.alone_ns};
    std::copy_if(numbers.awaited.begin(),
                 numbers.awaited.begin() + std::min(numbers.n_awaited, Report::kMaxAbsent),
                 std::back_inserter(status.awaited),
                 [&](int pe) { return pe >= 0 && pe < pages_.n_pes(); });
  }
  return statuses;
}

std::string RollCall::put_in_words(Occasion occasion, const Root& root,
                                   const std::vector<PeStatus>& statuses) const {
  const auto deadline = from_now(kHears);
  const auto text_of = [&](int pe, std::size_t offset) {
    return std::string(pages_.read<Text>(pe, offset, deadline).value_or(Text{}).data());
  };
  const auto wait_of = [&](int pe, bool alone) {
    return concat("PE ", pe, " waits ",
                  text_of(pe, alone ? ANYSHMEM_AT(alone) : ANYSHMEM_AT(dependent)));
  };
  if (gone_ >= 0) return text_of(pages_.my_pe(), offsetof(StatusPage, failure));
  std::string text;
  switch (root.kind) {
    case Root::kFailure: return text_of(root.pes.front(), offsetof(StatusPage, failure));
    case Root::kSilence:
      return concat(pes_which_have(root.pes), " not answered, and may be stopped or out of reach");
    case Root::kCycle:
      text = "the cycle ";
      for (const int pe : root.pes) text += concat("PE ", pe, " -> ");
      text += concat("PE ", root.pes.front());
      for (std::size_t i = 0; i < std::min(root.pes.size(), kMostWaitsInCycle); ++i) {
        text += "; " + wait_of(root.pes[i], false);
      }
      return text;
    case Root::kAbsence:
      return concat(free_pes(root.pes), "; ",
                    wait_of(root.waiter, statuses[root.waiter].alone_ns != 0));
    case Root::kWait: {
      text = wait_of(root.waiter, true);
      std::vector<int> others = root.pes;
      std::erase(others, root.waiter);
      if (!root.free.empty()) return concat(text, "; ", free_pes(root.free), ", may yet end that");
      if (!others.empty()) text += concat("; or else the wait of ", name_pes(others));
      return text;
    }
    default: return "";
  }
}

void RollCall::conclude(Occasion occasion, std::uint64_t round) const {
  const std::vector<PeStatus> statuses = gather(occasion, round);
  const std::string root = put_in_words(occasion, find_root(statuses), statuses);
  std::this_thread::sleep_for(kHeadStart);
  if (occasion == kStall && gives_way_()) return;
  if (!root.empty()) failure::say_for_job("likeliest root: " + root);
  if (occasion == kStall) return;

  const Closing closing =
      std::ranges::all_of(statuses, &PeStatus::has_answered) ? kAllAnswered : kSomeSilent;
  // A write through the proxy has arrived once a later read has come back.
  std::vector<StatusPages::Reading> receipts;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    if (pe == gone_) continue;
    pages_.write(pe, ANYSHMEM_AT(from_others.closed), closing);
    if (statuses[pe].has_answered) receipts.push_back(pages_.read(pe, 0, 16));
  }
  const auto deadline = from_now(kHears / 4);
  for (StatusPages::Reading& receipt : receipts) receipt.await(deadline);
}

#undef ANYSHMEM_AT

}  // namespace anyshmem::detail
