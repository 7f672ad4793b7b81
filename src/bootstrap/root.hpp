#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bootstrap/acceptor.hpp"
#include "bootstrap/poll_thread.hpp"
#include "bootstrap/socket.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {

/// The thread that a job's PEs connect to. In each round it receives a frame from every PE and
/// sends all of them to every PE; the hellos are the first round. Only it sees all PEs, so it is
/// the one that reports who is missing or disagrees.
class BootstrapRoot {
 public:
  /// `own_rank` is the PE in whose process it runs, or -1.
  BootstrapRoot(Socket listener, const Secret& secret, int own_rank);

  [[nodiscard]] bool finished() const { return finished_; }

 private:
  struct Member {
    Socket socket;
    bool joined = false;
    bool knows_of_stall = false;  ///< In this round.
    Frame frame;
    std::vector<std::byte> data;
    std::size_t received = 0;  ///< Of the frame and its data together.

    [[nodiscard]] bool has_joined() const { return joined; }
    [[nodiscard]] bool has_sent() const { return received == sizeof frame + data.size(); }
  };

  using HasCome = bool (Member::*)() const;

  void run();
  bool gather_members();
  void add_member(Acceptor::Connection connection);
  void fail_soon(std::exception_ptr failure);
  bool gather_round();
  void receive_from(int rank);
  [[nodiscard]] std::vector<int> missing(HasCome has_come) const;
  void begin_wait();
  void report_stall(HasCome has_come, const char* step);
  void answer(Frame::Kind kind, std::span<const std::byte> data);
  void refuse(Frame::Kind kind, const std::string& cause);
  bool wait(std::vector<pollfd>& watched);
  [[nodiscard]] std::vector<pollfd> watch_members() const;

  std::optional<Acceptor> acceptor_;
  int own_rank_;
  std::vector<Member> members_;   ///< By rank.
  std::vector<Socket> rejected_;  ///< They knew the secret, but had a wrong rank or size.
  std::exception_ptr failure_;    ///< The first thing to go wrong while PEs arrive.
  int arrivals_ = 0;
  int first_rank_ = -1;
  std::chrono::duration<double> timeout_ = std::chrono::duration<double>::max();
  Deadline deadline_ = kNoDeadline;
  std::chrono::duration<double> stall_time_ = std::chrono::duration<double>::max();
  Deadline stalls_at_ = kNoDeadline;
  bool has_stalled_ = false;  ///< Whether this round's stall has been reported.
  std::atomic<bool> finished_ = false;
  PollThread thread_;  // Last, so that the thread ends before the rest goes.
};

}  // namespace anyshmem::detail
