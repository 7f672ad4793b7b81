#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bootstrap/bootstrap.hpp"
#include "util/descriptor.hpp"

namespace anyshmem::detail {

/// How a peer ended, on this machine or on one that is watched; each peer ends once. The calls come
/// from Node's thread, maybe before Node's constructor returns, and a cause comes before the exits
/// that it led to. They may announce or end the process, but must not throw or fetch. Any may be
/// left empty.
struct NodeEvents {
  std::function<void(int pe)> died{};  ///< Its socket has closed with no announcement.
  std::function<void(int pe, const std::string& text)> failed{};
  std::function<void(int pe, int status)> exit_requested{};
  std::function<void(int pe)> said_goodbye{};
  /// Its machine has stopped answering that of `witness`.
  std::function<void(int pe, int witness)> unreachable{};
  /// It has said goodbye without waiting for the others. This follows `said_goodbye`.
  std::function<void(int pe)> departed{};
  /// Whether the job goes on after the ends so far, so that the next one is news too.
  std::function<bool()> goes_on{};
};

/// A descriptor or bytes by which a peer can map some of this PE's memory.
struct IpcHandle {
  Descriptor fd;  ///< Empty if none was offered.
  std::vector<std::byte> bytes;
};

/// This PE's authenticated links to the others on its machine. All methods are thread-safe.
class Node {
 public:
  static constexpr std::size_t kMaxHandleBytes = 4096;

  /// Collective over the whole job. `timeout` bounds the set-up and each fetch.
  Node(Bootstrap& bootstrap, NodeEvents events, Seconds timeout, StallReport stall = {});
  /// Peers take this for a death, unless a goodbye or an announcement came first.
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Machines count from 0 in the order of their lowest PEs. A network namespace is a machine.
  [[nodiscard]] int machine_of(int pe) const;
  /// The PEs on this machine in rising order, this one included.
  [[nodiscard]] const std::vector<int>& local_pes() const;

  /// Collective, and at most once. From then on deaths, failures and exits are passed between the
  /// machines too, unless some machine has no `address`. A link that is silent for `limit` is cut.
  void watch_other_machines(Bootstrap& bootstrap, const std::optional<Address>& address,
                            Seconds limit);

  /// Lets peers fetch a duplicate of `fd` (-1 for none) and a copy of `bytes`, until the key is
  /// withdrawn or offered anew. The caller keeps its own `fd`.
  void offer(std::uint64_t key, int fd, std::span<const std::byte> bytes = {});
  void withdraw(std::uint64_t key);
  /// Waits until `pe`, a peer, offers `key`. Throws PeerLost if the wait is too long, if `pe` is
  /// gone, or if some PE died or failed before the offer was made.
  IpcHandle fetch(int pe, std::uint64_t key);

  /// These three never block. Peers receive only the first that a PE calls.
  void announce_failure(std::string_view text) noexcept;
  void announce_exit(int status) noexcept;
  void say_goodbye(bool is_early = false) noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace anyshmem::detail
