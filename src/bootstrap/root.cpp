#include "bootstrap/root.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "bootstrap/bootstrap.hpp"
#include "util/name_pes.hpp"

namespace anyshmem::detail {
namespace {

/// How long a job that cannot start stays open, so that the PEs still on their way learn why.
constexpr std::chrono::milliseconds kLinger(500);

PeerLost lost_pe(int rank) { return PeerLost("PE ", rank, " died or left during init"); }

std::vector<std::byte> framed(Frame::Kind kind, int root_rank, std::span<const std::byte> data) {
  const Frame frame{kind, root_rank, data.size()};
  std::vector<std::byte> message(sizeof frame + data.size());
  std::ranges::copy(data, std::ranges::copy(bytes_of(frame), message.begin()).out);
  return message;
}

}  // namespace

BootstrapRoot::BootstrapRoot(Socket listener, const Secret& secret, int own_rank)
    : acceptor_(std::in_place, std::move(listener), secret), own_rank_(own_rank) {
  thread_.start([this] { run(); });
}

void BootstrapRoot::run() {
  try {
    if (gather_members()) {
      // This precedes the answer, since a PE that inits again at once must find the address free.
      acceptor_.reset();
      answer(Frame::Kind::kData, {});
      while (gather_round()) {
        std::vector<std::byte> all;
        for (Member& member : members_) {
          all.insert(all.end(), member.data.begin(), member.data.end());
          member.data.clear();
          member.received = 0;
        }
        answer(Frame::Kind::kData, all);
      }
    }
  } catch (const PeerLost& error) {
    refuse(Frame::Kind::kPeerLost, error.what());
  } catch (const std::exception& error) {
    refuse(Frame::Kind::kError, error.what());
  }
  acceptor_.reset();
  members_.clear();
  rejected_.clear();
  finished_ = true;
}

bool BootstrapRoot::gather_members() {
  while (members_.empty() || std::cmp_less(arrivals_, members_.size())) {
    if (Clock::now() >= deadline_) break;
    report_stall(&Member::has_joined, " not arrived at init");
    std::vector<pollfd> watched = watch_members();
    acceptor_->watch(watched);
    if (!wait(watched)) return false;
    for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
      if (watched[rank].revents == 0) continue;
      // A PE sends nothing until it is answered, so its connection must have closed.
      members_[rank].socket = {};
      fail_soon(std::make_exception_ptr(lost_pe(rank)));
    }
    for (Acceptor::Connection& connection : acceptor_->admit(members_.size() - arrivals_))
      add_member(std::move(connection));
  }
  if (failure_) std::rethrow_exception(failure_);

  const std::vector<int> absent = missing(&Member::has_joined);
  if (absent.empty()) return true;
  throw PeerLost(name_pes(absent), " did not arrive at init within ", timeout_.count(),
                 " s (ANYSHMEM_INIT_TIMEOUT); the job has ", members_.size(), " PEs");
}

void BootstrapRoot::add_member(Acceptor::Connection connection) {
  const Hello& hello = connection.hello;
  timeout_ = std::min<Seconds>(timeout_, std::chrono::milliseconds(hello.timeout_ms));
  if (hello.stall_ms != 0) {
    stall_time_ = std::min<Seconds>(stall_time_, std::chrono::milliseconds(hello.stall_ms));
  }
  begin_wait();
  const Frame accepted{Frame::Kind::kAccepted, own_rank_};
  std::ignore =
      connection.socket.send(bytes_of(accepted), deadline_);  // A loss shows in the next poll.
  try {
    if (members_.empty()) {
      make_room_for_descriptors(hello.size);
      members_.resize(hello.size);
      first_rank_ = hello.rank;
    }
    if (std::cmp_not_equal(hello.size, members_.size())) {
      throw Error("the PEs disagree on the job's size: PE ", first_rank_, " says ", members_.size(),
                  ", PE ", hello.rank, " says ", hello.size);
    }
    if (std::exchange(members_[hello.rank].joined, true)) {
      throw Error("two processes claim to be PE ", hello.rank,
                  "; each needs its own rank, and each job its own id");
    }
    members_[hello.rank].socket = std::move(connection.socket);
    ++arrivals_;
  } catch (const Error&) {
    rejected_.push_back(std::move(connection.socket));
    fail_soon(std::current_exception());
  }
}

void BootstrapRoot::fail_soon(std::exception_ptr failure) {
  if (!failure_) failure_ = std::move(failure);
  deadline_ = std::min(deadline_, deadline_after(kLinger));
}

bool BootstrapRoot::gather_round() {
  deadline_ = stalls_at_ = kNoDeadline;
  has_stalled_ = false;
  for (Member& member : members_) member.knows_of_stall = false;
  while (!std::ranges::all_of(members_, &Member::has_sent)) {
    if (Clock::now() >= deadline_) {
      throw PeerLost(name_pes(missing(&Member::has_sent)),
                     " did not reach the next step of init within ", timeout_.count(),
                     " s (ANYSHMEM_INIT_TIMEOUT)");
    }
    report_stall(&Member::has_sent, " not reached the next step");
    std::vector<pollfd> watched = watch_members();
    if (!wait(watched)) return false;
    for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
      if (watched[rank].revents == 0) continue;
      begin_wait();
      receive_from(rank);
      if (members_[rank].frame.kind == Frame::Kind::kPatientData) deadline_ = kNoDeadline;
    }
  }
  for (int rank = 1; std::cmp_less(rank, members_.size()); ++rank) {
    if (members_[rank].data.size() == members_[0].data.size()) continue;
    throw Error("the PEs are at different steps of init: PE 0 sent ", members_[0].data.size(),
                " bytes, PE ", rank, " sent ", members_[rank].data.size());
  }
  return true;
}

// A PE that is done with the root closes its socket just as one that dies. The others are then sent
// an error, which they read only if they ask for another round.
void BootstrapRoot::receive_from(int rank) {
  Member& member = members_[rank];
  if (member.has_sent()) throw lost_pe(rank);
  const auto received = member.socket.receive_some(
      member.received < sizeof(Frame)
          ? writable_bytes_of(member.frame).subspan(member.received)
          : std::span(member.data).subspan(member.received - sizeof(Frame)));
  if (received.closed) throw lost_pe(rank);
  member.received += received.bytes;
  if (member.received != sizeof(Frame)) return;
  if (member.frame.bytes > Frame::kMaxBytes / members_.size()) {
    throw Error("PE ", rank, " sent ", member.frame.bytes, " bytes, too many for a step of init");
  }
  member.data.resize(member.frame.bytes);
}

std::vector<int> BootstrapRoot::missing(HasCome has_come) const {
  std::vector<int> ranks;
  for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
    if (!(members_[rank].*has_come)()) ranks.push_back(rank);
  }
  return ranks;
}

/// A round's times count from the first PE to come.
void BootstrapRoot::begin_wait() {
  deadline_ = std::min(deadline_, deadline_after(timeout_));
  stalls_at_ = std::min(stalls_at_, deadline_after(stall_time_));
}

// Every PE that waits is told, or it would take the root for the one that is stuck.
void BootstrapRoot::report_stall(HasCome has_come, const char* step) {
  if (!has_stalled_ && Clock::now() < stalls_at_) return;
  std::string awaited;
  if (!std::exchange(has_stalled_, true) && !failure_) {
    awaited = pes_which_have(missing(has_come)) + step;
  }
  for (Member& member : members_) {
    if (!member.socket || !(member.*has_come)()) continue;
    if (std::exchange(member.knows_of_stall, true)) continue;
    std::ignore = member.socket.send(
        framed(Frame::Kind::kStall, own_rank_, std::as_bytes(std::span(awaited))), deadline_);
    awaited.clear();
  }
}

void BootstrapRoot::answer(Frame::Kind kind, std::span<const std::byte> data) {
  const std::vector<std::byte> message = framed(kind, own_rank_, data);
  const Deadline deadline = deadline_after(timeout_);
  // A PE that cannot be told is missed in the next round.
  const auto send_to = [&](const Socket& socket) {
    if (socket) std::ignore = socket.send(message, deadline);
  };
  // This process's own PE comes last, because it may exit on the answer and so end the root.
  const bool own_is_member = own_rank_ >= 0 && std::cmp_less(own_rank_, members_.size());
  for (int rank = 0; std::cmp_less(rank, members_.size()); ++rank) {
    if (rank != own_rank_) send_to(members_[rank].socket);
  }
  std::ranges::for_each(rejected_, send_to);
  if (own_is_member) send_to(members_[own_rank_].socket);
}

void BootstrapRoot::refuse(Frame::Kind kind, const std::string& cause) {
  acceptor_.reset();
  answer(kind, std::as_bytes(std::span(cause)));
}

/// Returns false if the root is to stop.
bool BootstrapRoot::wait(std::vector<pollfd>& watched) {
  watched.push_back(thread_.wakeup());
  wait_for(watched, has_stalled_ ? deadline_ : std::min(deadline_, stalls_at_));
  return watched.back().revents == 0 || thread_.keep_going();
}

std::vector<pollfd> BootstrapRoot::watch_members() const {
  std::vector<pollfd> watched;
  watched.reserve(members_.size());
  for (const Member& member : members_) watched.push_back(member.socket.readable());
  return watched;
}

}  // namespace anyshmem::detail
