#include "bootstrap/bootstrap.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "bootstrap/root.hpp"
#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {
namespace {

/// The hub keeps the time, since it knows who is late. A PE gives it this much longer to say so.
constexpr Seconds kHubGrace(2);

std::uint32_t milliseconds_in(Seconds time) {
  return static_cast<std::uint32_t>(
      std::clamp<double>(time.count() * 1000, 1, std::numeric_limits<std::uint32_t>::max()));
}

class Alone final : public Bootstrap {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void allgather(const void* mine, void* all, std::size_t bytes) override {
    if (bytes > 0) std::memmove(all, mine, bytes);
  }
};

class ThroughRoot final : public Bootstrap {
 public:
  ThroughRoot(const UniqueIdData& invitation, int rank, int size, Seconds timeout,
              StallReport stall)
      : rank_(rank), size_(size), timeout_(timeout), stall_(std::move(stall)) {
    const Hello hello{kProtocol,
                      rank,
                      size,
                      milliseconds_in(timeout),
                      invitation.secret,
                      stall_.after == Seconds::zero() ? 0 : milliseconds_in(stall_.after)};
    reach_hub(invitation);
    exchange(bytes_of(hello), {});
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void allgather(const void* mine, void* all, std::size_t bytes) override {
    if (bytes > Frame::kMaxBytes / size_) {
      throw Error(bytes, " bytes from each of ", size_, " PEs are too many for a step of init");
    }
    const Frame frame{.bytes = bytes};
    std::vector<std::byte> request(sizeof frame + bytes);
    std::copy_n(static_cast<const std::byte*>(mine), bytes,
                std::ranges::copy(bytes_of(frame), request.begin()).out);
    exchange(request, {static_cast<std::byte*>(all), bytes * size_});
  }

 private:
  // On one machine the first PE to arrive opens the hub, so that none waits for a certain other.
  // The address is free again once all have met, and serves for their next init.
  void reach_hub(const UniqueIdData& invitation) {
    const Address address = invitation.address();
    const Deadline deadline = deadline_after(timeout_);
    Deadline stalls_at = stall_.due(kHubGrace);
    while (true) {
      if (address.is_local() && !hub_) {
        if (Socket listener = Socket::listen(address, SOCK_STREAM)) {
          hub_.emplace(std::move(listener), invitation.secret, rank_);
          hub_rank_ = rank_;
        }
      }
      Outcome outcome{};
      std::tie(socket_, outcome) =
          Socket::connect(address, SOCK_STREAM, std::min(deadline, stalls_at));
      if (socket_) return;
      if (outcome == Outcome::kClosed && !address.is_local()) {
        throw PeerLost("nobody listens at ", address.text(),
                       "; the unique id was used before, or the process that made it has ended");
      }
      if (Clock::now() >= deadline) break;
      if (Clock::now() >= stalls_at) {
        stall_.waiting_for("an answer from ", address.text());
        stalls_at = kNoDeadline;
      }
      // Rare: the hub is between bind and listen, or its queue is full.
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    throw PeerLost("no answer from ", address.text(), " within ", timeout_.count(),
                   " s (ANYSHMEM_INIT_TIMEOUT)");
  }

  void exchange(std::span<const std::byte> request, std::span<std::byte> answer) {
    const Deadline deadline = deadline_after(timeout_ + kHubGrace);
    // If this fails, the hub may still have left word of why.
    std::ignore = socket_.send(request, deadline);
    const Frame frame = await_answer(deadline);
    if (frame.kind == Frame::Kind::kData && frame.bytes == answer.size()) {
      receive(answer, deadline);
      return;
    }
    const std::string cause = receive_text(frame, deadline);
    if (frame.kind == Frame::Kind::kPeerLost) throw PeerLost(cause);
    throw Error(cause);
  }

  Frame await_answer(Deadline deadline) {
    Deadline stalls_at = stall_.due(kHubGrace);
    while (true) {
      // A hub that is running would have spoken of the stall by now.
      pollfd watched = socket_.readable();
      if (stalls_at < deadline && !wait_for({&watched, 1}, stalls_at)) {
        stall_.waiting_for("an answer from ", hub_name());
        stalls_at = kNoDeadline;
      }
      Frame frame;
      receive(writable_bytes_of(frame), deadline);
      if (frame.kind == Frame::Kind::kGreeting) {
        hub_rank_ = frame.hub_rank;
      } else if (frame.kind == Frame::Kind::kStall) {
        if (frame.bytes != 0) stall_.waiting_for(receive_text(frame, deadline));
        stalls_at = kNoDeadline;
      } else {
        return frame;
      }
    }
  }

  [[nodiscard]] std::string receive_text(const Frame& frame, Deadline deadline) const {
    if (frame.kind == Frame::Kind::kData || frame.bytes > Message::kMaxTailBytes) {
      throw Error(hub_name(), " sent a malformed answer during init");
    }
    std::string text(frame.bytes, ' ');
    receive(std::as_writable_bytes(std::span(text)), deadline);
    return text;
  }

  void receive(std::span<std::byte> bytes, Deadline deadline) const {
    switch (socket_.receive(bytes, deadline)) {
      case Outcome::kDone: return;
      case Outcome::kClosed: throw PeerLost(hub_name(), " died or left during init");
      case Outcome::kTimedOut:
        throw PeerLost(hub_name(), " did not answer within ", timeout_.count(),
                       " s (ANYSHMEM_INIT_TIMEOUT)");
    }
  }

  [[nodiscard]] std::string hub_name() const {
    if (hub_rank_ >= 0) return concat("PE ", hub_rank_);
    return socket_.address().is_local() ? "the first PE to arrive" : "the maker of the unique id";
  }

  int rank_;
  int size_;
  Seconds timeout_;
  StallReport stall_;
  int hub_rank_ = -1;
  Socket socket_;
  std::optional<BootstrapRoot> hub_;
};

}  // namespace

std::unique_ptr<Bootstrap> bootstrap_by_id(const JobId& id, int rank, int size, Seconds timeout,
                                           const StallReport& stall) {
  if (size < 1 || size > kMaxBootstrapPes) {
    throw Error("a job has from 1 to ", kMaxBootstrapPes, " PEs, not ", size);
  }
  if (rank < 0 || rank >= size) throw Error("rank ", rank, " is outside a job of ", size, " PEs");
  const UniqueIdData invitation = decode_unique_id(id);
  if (invitation.tcp_length == 0) {
    if (size == 1) return std::make_unique<Alone>();
    if (invitation.machine != machine_fingerprint()) {
      throw Error(
          "the unique id was made on another machine or in another network namespace; "
          "set ANYSHMEM_INTERFACE where it is made");
    }
  }
  return std::make_unique<ThroughRoot>(invitation, rank, size, timeout, stall);
}

std::unique_ptr<Bootstrap> bootstrap_by_launcher(const Launch& launch, Seconds timeout,
                                                 const StallReport& stall) {
  if (launch.kind == Launcher::kAnyshmemRun) {
    return bootstrap_by_id(job_id_from_text(launch.job), launch.rank, launch.size, timeout, stall);
  }
  if (launch.size == 1) return std::make_unique<Alone>();
  if (!launch.job.empty()) {
    return bootstrap_by_id(job_id_from_name(launch.job), launch.rank, launch.size, timeout, stall);
  }
  throw Error("under ", launcher_name(launch.kind), ", the ", launch.size, " PEs need ",
              launch.has_mpi() ? "MPI or " : "",
              "a unique id to find each other; on one machine, anyshmem-run works too");
}

}  // namespace anyshmem::detail
