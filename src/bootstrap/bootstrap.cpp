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
#include "util/version.hpp"

namespace anyshmem::detail {
namespace {

/// The root enforces the timeout, since it knows who is late. A PE waits this much longer for it.
constexpr Seconds kRootGrace(2);

std::uint32_t milliseconds_in(Seconds time) {
  return static_cast<std::uint32_t>(
      std::clamp<double>(time.count() * 1000, 1, std::numeric_limits<std::uint32_t>::max()));
}

class Alone final : public Bootstrap {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void allgather(const void* mine, void* all, std::size_t bytes, Patience /*patience*/) override {
    if (bytes > 0) std::memmove(all, mine, bytes);
  }
};

class ThroughRoot final : public Bootstrap {
 public:
  ThroughRoot(const UniqueIdData& id_data, int rank, int size, Seconds timeout, StallReport stall)
      : rank_(rank), size_(size), timeout_(timeout), stall_(std::move(stall)) {
    const Hello hello{
        kProtocol,      rank,
        size,           milliseconds_in(timeout),
        id_data.secret, stall_.after == Seconds::zero() ? 0 : milliseconds_in(stall_.after)};
    connect_to_root(id_data);
    exchange(bytes_of(hello), {}, deadline_after(timeout_ + kRootGrace));
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void allgather(const void* mine, void* all, std::size_t bytes, Patience patience) override {
    if (bytes > Frame::kMaxBytes / size_) {
      throw Error(bytes, " bytes from each of ", size_, " PEs are too many for a step of init");
    }
    const bool is_patient = patience == Patience::kUnlimited;
    const Frame frame{.kind = is_patient ? Frame::Kind::kPatientData : Frame::Kind::kData,
                      .bytes = bytes};
    std::vector<std::byte> request(sizeof frame + bytes);
    std::copy_n(static_cast<const std::byte*>(mine), bytes,
                std::ranges::copy(bytes_of(frame), request.begin()).out);
    exchange(request, {static_cast<std::byte*>(all), bytes * size_},
             is_patient ? kNoDeadline : deadline_after(timeout_ + kRootGrace));
  }

  [[nodiscard]] std::optional<Address> own_address() const override {
    const Address address = socket_.address();
    return address.is_local() ? std::nullopt : std::optional(address.without_port());
  }

 private:
  // On one machine the first PE to arrive starts the root, so that none waits for a certain other.
  // The address is free again once all have connected, and serves for their next init.
  void connect_to_root(const UniqueIdData& id_data) {
    const Address address = id_data.address();
    const Deadline deadline = deadline_after(timeout_);
    Deadline stalls_at = stall_.due(kRootGrace);
    while (true) {
      if (address.is_local() && !root_) {
        if (Socket listener = Socket::listen(address, SOCK_STREAM)) {
          root_.emplace(std::move(listener), id_data.secret, rank_);
          root_rank_ = rank_;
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
      // This is rare: the root is between bind and listen, or its queue is full.
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    throw PeerLost("no answer from ", address.text(), " within ", timeout_.count(),
                   " s (ANYSHMEM_INIT_TIMEOUT)");
  }

  void exchange(std::span<const std::byte> request, std::span<std::byte> answer,
                Deadline deadline) {
    // If this fails, the root may still have sent the cause.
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
    Deadline stalls_at = stall_.due(kRootGrace);
    while (true) {
      // A root that is running would have reported the stall by now.
      pollfd watched = socket_.readable();
      if (stalls_at < deadline && !wait_for({&watched, 1}, stalls_at)) {
        stall_.waiting_for("an answer from ", root_name());
        stalls_at = kNoDeadline;
      }
      Frame frame;
      receive(writable_bytes_of(frame), deadline);
      if (frame.kind == Frame::Kind::kAccepted) {
        root_rank_ = frame.root_rank;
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
      throw Error(root_name(), " sent a malformed answer during init");
    }
    std::string text(frame.bytes, ' ');
    receive(std::as_writable_bytes(std::span(text)), deadline);
    return text;
  }

  void receive(std::span<std::byte> bytes, Deadline deadline) const {
    switch (socket_.receive(bytes, deadline)) {
      case Outcome::kDone: return;
      case Outcome::kClosed: throw PeerLost(root_name(), " died or left during init");
      case Outcome::kTimedOut:
        throw PeerLost(root_name(), " did not answer within ", timeout_.count(),
                       " s (ANYSHMEM_INIT_TIMEOUT)");
    }
  }

  [[nodiscard]] std::string root_name() const {
    if (root_rank_ >= 0) return concat("PE ", root_rank_);
    return socket_.address().is_local() ? "the first PE to arrive" : "the maker of the unique id";
  }

  int rank_;
  int size_;
  Seconds timeout_;
  StallReport stall_;
  int root_rank_ = -1;
  Socket socket_;
  std::optional<BootstrapRoot> root_;
};

}  // namespace

void require_one_version(Bootstrap& bootstrap) {
  int pe = 0;
  for (const VersionRecord& record : bootstrap.allgather(VersionRecord{})) {
    const Version version = record.mark == VersionRecord::kMark ? record.version : Version{};
    require_version(version, "PE " + std::to_string(pe++));
  }
}

std::unique_ptr<Bootstrap> bootstrap_by_id(const JobId& id, int rank, int size, Seconds timeout,
                                           const StallReport& stall) {
  if (size < 1 || size > kMaxBootstrapPes) {
    throw Error("a job has from 1 to ", kMaxBootstrapPes, " PEs, not ", size);
  }
  if (rank < 0 || rank >= size) throw Error("rank ", rank, " is outside a job of ", size, " PEs");
  const UniqueIdData id_data = decode_unique_id(id);
  if (id_data.tcp_length == 0) {
    if (size == 1) return std::make_unique<Alone>();
    if (id_data.machine != machine_fingerprint()) {
      throw Error(
          "the unique id was made on another machine or in another network namespace; "
          "set ANYSHMEM_INTERFACE where it is made");
    }
  }
  return std::make_unique<ThroughRoot>(id_data, rank, size, timeout, stall);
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
