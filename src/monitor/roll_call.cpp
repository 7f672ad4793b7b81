#include "monitor/roll_call.hpp"

#include <algorithm>
#include <anyshmem/abi/report.hpp>
#include <thread>

#include "diag/failure.hpp"
#include "diag/survival.hpp"
#include "util/name_pes.hpp"

namespace anyshmem::detail {
namespace {

using std::chrono_literals::operator""ms;

/// A running PE notices a request within this time.
constexpr auto kReceiveLimit = 1000ms;
/// It answers within this time, even if it must look up lines in a large program.
constexpr auto kAnswerLimit = 4000ms;
/// mpirun forwards each PE's output separately, so the last line waits this long for the others.
constexpr auto kOutputDelay = 50ms;
constexpr std::size_t kMostWaitsInCycle = 4;

using Text = std::array<char, 1024>;

/// A PE's state for one kind of roll call. This is only a layout: StatusPages does all access.
struct RollState {
  struct FromOthers {
    std::uint64_t request;
    std::uint64_t outcome;
  } from_others;
  struct Progress {
    std::uint64_t received;  ///< The last round that this PE has noticed.
    std::uint64_t answered;  ///< The round to which the fields below belong.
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
  std::array<RollState, 2> rolls;
  struct Failure {
    Text cause;
    alignas(16) int lost_pe;
  } failure;
};

/// The offset in a StatusPage of a member of a RollState.
#define ANYSHMEM_AT(member) (reason * sizeof(RollState) + offsetof(RollState, member))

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
                   std::function<bool()> is_cancelled)
    : pages_(bootstrap, host_space, proxy,
             sizeof(StatusPage) + Farewells::bytes_for(bootstrap.size())),
      farewells_(pages_, sizeof(StatusPage)),
      is_cancelled_(std::move(is_cancelled)) {}

std::optional<RollCall::Request> RollCall::pending(Reason reason) const {
  const auto posted = pages_.read<RollState::FromOthers>(pages_.my_pe(), ANYSHMEM_AT(from_others),
                                                         StatusPages::Clock::time_point());
  const auto request = bit_cast<Request>(posted->request);
  return request.round > last_round_[reason] ? std::optional(request) : std::nullopt;
}

RollCall::Outcome RollCall::outcome() const {
  const Reason reason = kFailure;
  return Outcome(
      pages_.read<RollState::FromOthers>(pages_.my_pe(), ANYSHMEM_AT(from_others), from_now(0ms))
          ->outcome);
}

RollCall::FailureNotice RollCall::read_failure() const {
  const int from = int(pending(kFailure).value_or(Request{}).from);
  const auto failure = pages_.read<StatusPage::Failure>(from, offsetof(StatusPage, failure),
                                                        from_now(kReceiveLimit));
  if (!failure) return {concat("PE ", from, " has told of a failure, and then fallen silent")};
  return {failure->cause.data(), failure->lost_pe};
}

void RollCall::publish_failure(const FailureNotice& notice) {
  lost_pe_ = notice.lost_pe;
  pages_.write(pages_.my_pe(), offsetof(StatusPage, failure),
               StatusPage::Failure{as_text(notice.cause), notice.lost_pe});
}

bool RollCall::is_lost(int pe) const { return pe == lost_pe_ || survival::is_lost(pe); }

/// Lists the candidates in order. The first and the last PE are the least likely to fail together.
std::vector<int> RollCall::coordinators() const {
  int first = 0;
  int last = pages_.n_pes() - 1;
  while (first < pages_.my_pe() && is_lost(first)) ++first;
  while (last > pages_.my_pe() && is_lost(last)) --last;
  return {first, last, pages_.my_pe()};
}

bool RollCall::await(Reason reason, Seconds limit, const std::function<bool()>& holds) const {
  for (const auto start = StatusPages::Clock::now(); !holds(); std::this_thread::sleep_for(3ms)) {
    if (StatusPages::Clock::now() - start > limit || (reason == kStall && is_cancelled_()))
      return false;
  }
  return true;
}

void RollCall::publish(Reason reason, const Answer& answer) const {
  const PeStatus& status = answer.status;
  RollState::Numbers numbers{status.alone_ns, status.has_failed ? 1U : 0U, 0, {}};
  numbers.n_awaited = std::min(status.awaited.size(), numbers.awaited.size());
  std::copy_n(status.awaited.begin(), numbers.n_awaited, numbers.awaited.begin());
  pages_.write(pages_.my_pe(), ANYSHMEM_AT(numbers), numbers);
  pages_.write(pages_.my_pe(), ANYSHMEM_AT(alone), as_text(answer.alone));
  pages_.write(pages_.my_pe(), ANYSHMEM_AT(dependent), as_text(answer.dependent));
}

void RollCall::take_part(Reason reason, const std::function<Answer()>& report_waits) {
  const int me = pages_.my_pe();
  const std::vector<int> candidates = coordinators();
  std::size_t asked = 0;
  Request call = pending(reason).value_or(Request{last_round_[reason] + 1, 0, 0});
  const auto send_request = [&](int pe, int coordinator) {
    pages_.write(pe, ANYSHMEM_AT(from_others.request),
                 Request{call.round, unsigned(coordinator), unsigned(me)});
  };
  const auto ask_next_coordinator = [&] {
    const int coordinator = candidates[std::min(asked++, candidates.size() - 1)];
    send_request(coordinator, coordinator);
  };
  bool has_joined = false;
  const auto join = [&] {
    const std::optional<Request> request = pending(reason);
    if (has_joined || !request) return has_joined;
    call = *request;
    for (int pe = 0; call.coordinator == me && pe < pages_.n_pes(); ++pe) {
      if (pe != me && !is_lost(pe)) send_request(pe, me);
    }
    return has_joined = true;
  };

  pages_.write(me, ANYSHMEM_AT(progress.received), std::uint64_t{call.round});
  if (!join()) ask_next_coordinator();
  join();
  publish(reason, report_waits());
  for (; !await(reason, kReceiveLimit, join); ask_next_coordinator()) {
    if (reason == kStall && is_cancelled_()) return;
  }
  last_round_[reason] = call.round;
  pages_.write(me, ANYSHMEM_AT(progress), RollState::Progress{call.round, call.round});

  if (call.coordinator == me) {
    conclude(reason, call.round);
  } else if (reason == kFailure) {
    await(reason, kReceiveLimit + kAnswerLimit, [&] { return outcome() != kOpen; });
  }
}

std::vector<PeStatus> RollCall::gather(Reason reason, std::uint64_t round) const {
  struct Poll {
    int pe;
    StatusPages::Reading reading;
    bool has_received = false;
  };
  const auto read_progress = [&](int pe) {
    return pages_.read(pe, ANYSHMEM_AT(progress), sizeof(RollState::Progress));
  };
  std::vector<Poll> open;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    if (!is_lost(pe)) open.push_back({pe, read_progress(pe)});
  }
  std::vector<Poll> answered;
  const auto silent_at = from_now(kReceiveLimit);
  const auto is_settled = [&](Poll& poll) {
    if (poll.reading.await(from_now(0ms))) {
      const auto progress = poll.reading.as<RollState::Progress>();
      if (progress.answered >= round) {
        answered.push_back(
            {poll.pe, pages_.read(poll.pe, ANYSHMEM_AT(numbers), sizeof(RollState::Numbers))});
        return true;
      }
      poll = {poll.pe, read_progress(poll.pe), progress.received >= round};
    }
    return !poll.has_received && StatusPages::Clock::now() > silent_at;
  };
  await(reason, kAnswerLimit, [&] {
    std::vector<Poll> still_open;
    for (Poll& poll : open) {
      if (!is_settled(poll)) still_open.push_back(std::move(poll));
    }
    open = std::move(still_open);
    return open.empty();
  });

  std::vector<PeStatus> statuses(pages_.n_pes());
  const auto deadline = from_now(kReceiveLimit);
  for (Poll& poll : answered) {
    if (!poll.reading.await(deadline)) continue;
    const auto numbers = poll.reading.as<RollState::Numbers>();
    PeStatus& status = statuses[poll.pe];
    status = {true, numbers.has_failed != 0, numbers.alone_ns};
    std::copy_if(numbers.awaited.begin(),
                 numbers.awaited.begin() + std::min(numbers.n_awaited, Report::kMaxAbsent),
                 std::back_inserter(status.awaited),
                 [&](int pe) { return pe >= 0 && pe < pages_.n_pes(); });
  }
  return statuses;
}

std::string RollCall::describe_root(Reason reason, const Root& root,
                                    const std::vector<PeStatus>& statuses) const {
  const auto deadline = from_now(kReceiveLimit);
  const auto text_of = [&](int pe, std::size_t offset) {
    return std::string(pages_.read<Text>(pe, offset, deadline).value_or(Text{}).data());
  };
  const auto wait_of = [&](int pe, bool alone) {
    return concat("PE ", pe, " waits ",
                  text_of(pe, alone ? ANYSHMEM_AT(alone) : ANYSHMEM_AT(dependent)));
  };
  if (lost_pe_ >= 0) return text_of(pages_.my_pe(), offsetof(StatusPage, failure));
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

void RollCall::conclude(Reason reason, std::uint64_t round) const {
  const std::vector<PeStatus> statuses = gather(reason, round);
  // A PE that the job has outlived is no cause by its silence.
  std::vector<PeStatus> suspects = statuses;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    if (survival::is_lost(pe)) suspects[pe].has_answered = true;
  }
  const std::string root = describe_root(reason, find_root(suspects), statuses);
  std::this_thread::sleep_for(kOutputDelay);
  if (reason == kStall && is_cancelled_()) return;
  if (!root.empty()) failure::say_for_job("likeliest root: " + root);
  if (reason == kStall) return;

  const Outcome result =
      std::ranges::all_of(statuses, &PeStatus::has_answered) ? kAllAnswered : kSomeSilent;
  // A write through the proxy has arrived once a later read has come back.
  std::vector<StatusPages::Reading> receipts;
  for (int pe = 0; pe < pages_.n_pes(); ++pe) {
    if (is_lost(pe)) continue;
    pages_.write(pe, ANYSHMEM_AT(from_others.outcome), result);
    if (statuses[pe].has_answered) receipts.push_back(pages_.read(pe, 0, 16));
  }
  const auto deadline = from_now(kReceiveLimit / 4);
  for (StatusPages::Reading& receipt : receipts) receipt.await(deadline);
}

#undef ANYSHMEM_AT

}  // namespace anyshmem::detail
