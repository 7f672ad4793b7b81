#include "bootstrap/node.hpp"

#include <fcntl.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "bootstrap/machine_link.hpp"
#include "bootstrap/mesh.hpp"
#include "bootstrap/poll_thread.hpp"
#include "bootstrap/wire.hpp"

namespace anyshmem::detail {
namespace {

using Kind = Message::Kind;
static_assert(Node::kMaxHandleBytes <= Message::kMaxTailBytes);

IpcHandle copy_handle(int fd, std::span<const std::byte> bytes) {
  IpcHandle handle{{}, {bytes.begin(), bytes.end()}};
  if (fd >= 0) {
    handle.fd = Descriptor(
        check_system(::fcntl(fd, F_DUPFD_CLOEXEC, 0), "cannot duplicate descriptor ", fd));
  }
  return handle;
}

}  // namespace

class Node::Impl {
 public:
  Impl(Bootstrap& bootstrap, NodeEvents events, Seconds timeout, StallReport stall)
      : rank_(bootstrap.rank()),
        size_(bootstrap.size()),
        timeout_(timeout),
        stall_(std::move(stall)),
        events_(std::move(events)),
        has_ended_(size_) {
    Mesh mesh = connect_mesh(bootstrap, timeout, stall_);
    machine_of = std::move(mesh.machine_of);
    for (int pe = 0; pe < size_; ++pe) {
      if (machine_of[pe] == machine_of[rank_]) local_pes.push_back(pe);
    }
    for (Link& link : mesh.links) peers_[link.pe].link = std::move(link);
    if (!peers_.empty()) thread_.start([this] { serve(); });
  }

  void watch_other_machines(Bootstrap& bootstrap, const std::optional<Address>& address,
                            Seconds limit) {
    machine_links_ = connect_machines(bootstrap, machine_of, address, timeout_, limit);
    if (machine_links_.empty()) return;
    has_machine_links_ = true;
    peers_.empty() ? thread_.start([this] { serve(); }) : thread_.wake();
  }

  void offer(std::uint64_t key, IpcHandle handle) {
    const std::scoped_lock lock(offers_mutex_);
    offers_[key] = std::move(handle);
    thread_.wake();
  }

  void withdraw(std::uint64_t key) {
    const std::scoped_lock lock(offers_mutex_);
    offers_.erase(key);
  }

  IpcHandle fetch(int pe, std::uint64_t key) {
    const auto peer = peers_.find(pe);
    if (peer == peers_.end()) throw Error("PE ", pe, " is no peer on this machine");
    const std::scoped_lock lock(peer->second.fetching);
    const Socket& socket = peer->second.link.outgoing;
    post(socket, {{Kind::kFetch, rank_, key}, {}});

    const Deadline deadline = deadline_after(timeout_);
    pollfd watched = socket.readable();
    if (const Deadline due = stall_.due(); due < deadline && !wait_for({&watched, 1}, due)) {
      stall_.waiting_for("PE ", pe, " to share its memory");
    }
    while (wait_for({&watched, 1}, deadline)) {
      PacketBuffer buffer;
      Socket::Received received = socket.receive_some(buffer);
      if (received.closed) throw PeerLost("PE ", pe, " died or left before it shared its memory");
      const auto packet = decode_packet(std::span(buffer).first(received.bytes), size_);
      if (!packet || packet->message.value != key) continue;  // It is stale.
      if (packet->message.kind != Kind::kHandle) {
        throw PeerLost("PE ", pe, " cannot share its memory, because PE ", packet->message.pe,
                       " died or failed");
      }
      if (received.lost_attachment) {
        throw Error("no room for a descriptor from PE ", pe, "; raise the limit with ulimit -n");
      }
      return {std::move(received.attached), {packet->tail.begin(), packet->tail.end()}};
    }
    throw PeerLost("PE ", pe, " did not share its memory within ", timeout_.count(),
                   " s (ANYSHMEM_INIT_TIMEOUT)");
  }

  void announce(Kind kind, std::uint64_t value, std::span<const std::byte> tail) {
    if (announced_.exchange(true)) return;
    // This comes first, or this PE's thread might forward a peer's copy ahead of the original.
    if (kind != Kind::kGoodbye) note_failure(rank_);
    broadcast({{kind, rank_, value}, tail});
  }

  std::vector<int> machine_of;
  std::vector<int> local_pes;

 private:
  struct Peer {
    Link link;
    std::mutex fetching;
    // Only the Node's thread uses the rest.
    std::optional<std::uint64_t> wanted;
  };

  std::span<MachineLink> machine_links() {
    return has_machine_links_ ? std::span(machine_links_) : std::span<MachineLink>();
  }

  void broadcast(const Packet& packet) {
    for (const auto& [pe, peer] : peers_) post(peer.link.outgoing, packet);
    for (const MachineLink& link : machine_links()) link.post(packet);
  }

  /// Whether `pe` is the first cause of the job's failure that this PE knows of.
  bool note_failure(int pe) {
    int nobody = -1;
    const bool first = first_failed_.compare_exchange_strong(nobody, pe);
    thread_.wake();
    return first;
  }

  void serve() {
    std::vector<pollfd> watched;
    while (true) {
      watched.clear();
      for (const auto& [pe, peer] : peers_) watched.push_back(peer.link.incoming.readable());
      const std::span<MachineLink> links = machine_links();
      for (const MachineLink& link : links) watched.push_back(link.readable());
      watched.push_back(thread_.wakeup());
      wait_for(watched, kNoDeadline);
      // The wake-up is cleared before the offers are read, so that no later one goes unnoticed.
      if (watched.back().revents != 0 && !thread_.keep_going()) return;
      auto result = watched.begin();
      for (auto& [pe, peer] : peers_) {
        if (result++->revents != 0) receive_from(peer);
        if (peer.wanted) answer_fetch(peer, *peer.wanted);
      }
      for (MachineLink& link : links) {
        PacketBuffer buffer;
        if (result++->revents != 0) report(link.receive(buffer));
      }
    }
  }

  void receive_from(Peer& peer) {
    PacketBuffer buffer;
    const Socket::Received received = peer.link.incoming.receive_some(buffer);
    if (received.closed) {
      peer.link.incoming = {};
      peer.wanted.reset();
      report({{Kind::kDied, peer.link.pe, 0}, {}});
    } else if (const auto packet = decode_packet(std::span(buffer).first(received.bytes), size_)) {
      if (packet->message.kind == Kind::kFetch) {
        peer.wanted = packet->message.value;
      } else if (packet->message.kind >= Kind::kDied) {
        report(*packet);
      }
    }
  }

  void answer_fetch(Peer& peer, std::uint64_t key) {
    const std::scoped_lock lock(offers_mutex_);
    if (const auto offer = offers_.find(key); offer != offers_.end()) {
      post(peer.link.incoming, {{Kind::kHandle, rank_, key}, offer->second.bytes},
           offer->second.fd.get());
    } else if (const int first_failed = first_failed_; first_failed >= 0) {
      post(peer.link.incoming, {{Kind::kNoHandle, first_failed, key}, {}});
    } else {
      return;
    }
    peer.wanted.reset();
  }

  void report(const Packet& packet) {
    const auto [kind, pe, value] = packet.message;
    if (pe == rank_ || std::exchange(has_ended_[pe], 1) != 0) return;
    // The callback may end this process. With the first failure forwarded beforehand, a peer that
    // sees us go has already read the cause, on the same socket.
    if (kind != Kind::kGoodbye && (note_failure(pe) || goes_on())) broadcast(packet);

    if (kind == Kind::kDied && events_.died) events_.died(pe);
    if (kind == Kind::kFailed && events_.failed) {
      events_.failed(pe, {reinterpret_cast<const char*>(packet.tail.data()), packet.tail.size()});
    }
    if (kind == Kind::kExit && events_.exit_requested) {
      events_.exit_requested(pe, static_cast<int>(value));
    }
    if (kind == Kind::kUnreachable && events_.unreachable) {
      events_.unreachable(pe, static_cast<int>(value));
      // The rest of its machine goes with it.
      for (int other = 0; other < size_ && goes_on(); ++other) {
        if (machine_of[other] != machine_of[pe] || std::exchange(has_ended_[other], 1) != 0)
          continue;
        events_.unreachable(other, static_cast<int>(value));
      }
    }
    if (kind == Kind::kGoodbye && events_.said_goodbye) events_.said_goodbye(pe);
    if (kind == Kind::kGoodbye && value != 0 && events_.departed) events_.departed(pe);
  }

  [[nodiscard]] bool goes_on() const { return events_.goes_on && events_.goes_on(); }

  int rank_;
  int size_;
  Seconds timeout_;
  StallReport stall_;
  NodeEvents events_;
  std::map<int, Peer> peers_;
  std::vector<char> has_ended_;  ///< By PE. Only the Node's thread uses it.
  std::vector<MachineLink> machine_links_;
  std::atomic<bool> has_machine_links_ = false;  ///< Set once they are complete.
  std::mutex offers_mutex_;
  std::map<std::uint64_t, IpcHandle> offers_;
  std::atomic<bool> announced_ = false;
  std::atomic<int> first_failed_ = -1;
  PollThread thread_;  // Last, so that the thread ends before the rest goes.
};

Node::Node(Bootstrap& bootstrap, NodeEvents events, Seconds timeout, StallReport stall)
    : impl_(std::make_unique<Impl>(bootstrap, std::move(events), timeout, std::move(stall))) {}

Node::~Node() = default;

int Node::machine_of(int pe) const { return impl_->machine_of.at(pe); }
const std::vector<int>& Node::local_pes() const { return impl_->local_pes; }

void Node::watch_other_machines(Bootstrap& bootstrap, const std::optional<Address>& address,
                                Seconds limit) {
  impl_->watch_other_machines(bootstrap, address, limit);
}

void Node::offer(std::uint64_t key, int fd, std::span<const std::byte> bytes) {
  if (bytes.size() > kMaxHandleBytes) {
    throw Error("an IPC handle holds up to ", kMaxHandleBytes, " bytes, not ", bytes.size());
  }
  impl_->offer(key, copy_handle(fd, bytes));
}

void Node::withdraw(std::uint64_t key) { impl_->withdraw(key); }
IpcHandle Node::fetch(int pe, std::uint64_t key) { return impl_->fetch(pe, key); }

void Node::announce_failure(std::string_view text) noexcept {
  impl_->announce(Kind::kFailed, 0, std::as_bytes(std::span(text)));
}

void Node::announce_exit(int status) noexcept {
  impl_->announce(Kind::kExit, static_cast<std::uint64_t>(status), {});
}

void Node::say_goodbye(bool is_early) noexcept {
  impl_->announce(Kind::kGoodbye, is_early ? 1 : 0, {});
}

}  // namespace anyshmem::detail
