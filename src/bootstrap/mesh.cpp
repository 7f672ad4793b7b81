#include "bootstrap/mesh.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "bootstrap/acceptor.hpp"
#include "bootstrap/wire.hpp"
#include "util/name_pes.hpp"

namespace anyshmem::detail {
namespace {

/// How to reach a PE. Only the job sees it, so its secret serves with any kind of Bootstrap.
struct PeerAddress {
  std::uint64_t machine = machine_fingerprint();
  SocketName name{};
  Secret secret{};
};

/// Returns false if the peer is gone. Leaves the link as it is if the peer's queue is full.
bool connect_link(Link& link, const PeerAddress& address, const Bootstrap& bootstrap,
                  Deadline deadline) {
  auto [socket, outcome] = Socket::connect(local_address(address.name), SOCK_SEQPACKET, deadline);
  if (!socket) return outcome != Outcome::kClosed;
  const Hello hello{.rank = bootstrap.rank(), .size = bootstrap.size(), .secret = address.secret};
  link.outgoing = std::move(socket);
  return link.outgoing.send(bytes_of(hello), deadline) == Outcome::kDone;
}

bool has_hung_up(const Socket& socket) {
  pollfd watched = socket.readable();
  return wait_for({&watched, 1}, Clock::now());
}

void connect_links(std::vector<Link>& links, Acceptor& acceptor,
                   const std::vector<PeerAddress>& addresses, const Bootstrap& bootstrap,
                   Seconds timeout, const StallReport& stall) {
  const Deadline deadline = deadline_after(timeout);
  Deadline stalls_at = stall.due();
  while (true) {
    std::vector<int> gone;
    std::vector<int> hung_up;
    for (Link& link : links) {
      if (!link.outgoing && !connect_link(link, addresses[link.pe], bootstrap, deadline)) {
        gone.push_back(link.pe);
      } else if (link.outgoing && !link.incoming && has_hung_up(link.outgoing)) {
        hung_up.push_back(link.pe);
      }
    }
    // This comes second, because a peer that has connected and then left is no failure of the
    // set-up.
    for (Acceptor::Connection& connection : acceptor.admit(links.size())) {
      const auto link = std::ranges::find(links, connection.hello.rank, &Link::pe);
      if (link == links.end() || link->incoming) continue;
      link->incoming = std::move(connection.socket);
      std::erase(hung_up, link->pe);
    }
    gone.insert(gone.end(), hung_up.begin(), hung_up.end());
    if (!gone.empty()) throw PeerLost(name_pes(gone), " died or left during init");

    std::vector<int> missing;
    std::vector<pollfd> watched;
    Deadline next_check = deadline;
    for (const Link& link : links) {
      if (link.outgoing && link.incoming) continue;
      missing.push_back(link.pe);
      watched.push_back(link.outgoing.readable());
      if (!link.outgoing) next_check = deadline_after(std::chrono::milliseconds(1));
    }
    if (missing.empty()) return;
    if (Clock::now() >= deadline) {
      throw PeerLost(name_pes(missing), " did not connect within ", timeout.count(),
                     " s (ANYSHMEM_INIT_TIMEOUT)");
    }
    if (Clock::now() >= stalls_at) {
      stall.waiting_for(name_pes(missing), " to connect");
      stalls_at = kNoDeadline;
    }
    acceptor.watch(watched);
    wait_for(watched, std::min(next_check, stalls_at));
  }
}

}  // namespace

void post(const Socket& socket, const Packet& packet, int attached) {
  PacketBuffer buffer;
  std::ignore = socket.send(encode_packet(packet, buffer), Clock::now(), attached);
}

Mesh connect_mesh(Bootstrap& bootstrap, Seconds timeout, const StallReport& stall) {
  if (bootstrap.size() == 1) return {{0}, {}};

  PeerAddress mine;
  fill_random(mine.name);
  fill_random(mine.secret);
  Socket listener = Socket::listen(local_address(mine.name), SOCK_SEQPACKET);
  if (!listener) throw Error("a freshly drawn socket name is taken");
  Acceptor acceptor(std::move(listener), mine.secret);
  const std::vector<PeerAddress> addresses = bootstrap.allgather(mine);

  Mesh mesh;
  std::map<std::uint64_t, int> numbers;
  for (int pe = 0; pe < bootstrap.size(); ++pe) {
    const std::uint64_t machine = addresses[pe].machine;
    mesh.machine_of.push_back(
        numbers.try_emplace(machine, static_cast<int>(numbers.size())).first->second);
    if (machine == mine.machine && pe != bootstrap.rank()) mesh.links.push_back({pe});
  }
  make_room_for_descriptors(3 * mesh.links.size());  // The third is for the root, if it is here.
  try {
    connect_links(mesh.links, acceptor, addresses, bootstrap, timeout, stall);
  } catch (const Error& error) {
    // A peer that has all its links is watching them already, and would take this PE for dead.
    const Packet cause{{Message::Kind::kFailed, bootstrap.rank(), 0},
                       std::as_bytes(std::span(std::string_view(error.what())))};
    for (const Link& link : mesh.links) {
      if (link.outgoing) post(link.outgoing, cause);
    }
    throw;
  }
  return mesh;
}

}  // namespace anyshmem::detail
