#include "bootstrap/machine_link.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "bootstrap/acceptor.hpp"
#include "util/name_pes.hpp"

namespace anyshmem::detail {
namespace {

/// A packet as it travels in a stream.
struct Notice {
  std::uint64_t bytes = 0;
  PacketBuffer packet{};
};

/// A packet leaves in one piece, so its end is this late only if the link has failed.
constexpr Seconds kRestOfNotice(5);

struct Listening {
  Address address;  ///< Of length 0 if the PE does not listen.
  Secret secret{};
};

std::vector<int> first_pes_of(const std::vector<int>& machine_of) {
  std::vector<int> firsts;
  for (int pe = 0; pe < std::ssize(machine_of); ++pe) {
    if (machine_of[pe] == std::ssize(firsts)) firsts.push_back(pe);
  }
  return firsts;
}

Socket connect_to_parent(int pe, const Listening& parent, const Bootstrap& bootstrap,
                         Deadline deadline) {
  auto [socket, outcome] = Socket::connect(parent.address, SOCK_STREAM, deadline);
  const Hello hello{.rank = bootstrap.rank(), .size = bootstrap.size(), .secret = parent.secret};
  if (!socket || socket.send(bytes_of(hello), deadline) != Outcome::kDone) {
    throw PeerLost("PE ", pe, " does not answer at ", parent.address.text(),
                   "; choose an ANYSHMEM_INTERFACE that joins all machines");
  }
  return std::move(socket);
}

}  // namespace

MachineLink::MachineLink(Socket socket, int pe, const Bootstrap& bootstrap, Seconds limit)
    : socket_(std::move(socket)), pe_(pe), my_pe_(bootstrap.rank()), n_pes_(bootstrap.size()) {
  const auto set = [&](int level, int option, int value) {
    check_system(::setsockopt(socket_.get(), level, option, &value, sizeof value),
                 "cannot keep the link to PE ", pe, " alive");
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  // The kernel looks only when a probe is due, which is once a second.
  constexpr double kMostSeconds = 1e6;
  set(IPPROTO_TCP, TCP_USER_TIMEOUT,
      static_cast<int>(std::clamp(limit.count() - 1, 1.0, kMostSeconds) * 1000));
}

void MachineLink::post(const Packet& packet) const {
  Notice notice;
  notice.bytes = encode_packet(packet, notice.packet).size();
  // A loss shows in receive(), but the kernel tells its cause only once.
  if (socket_.send(bytes_of(notice), Clock::now()) == Outcome::kClosed && errno != EPIPE) {
    std::atomic_ref(send_error_).store(errno);
  }
}

Packet MachineLink::receive(PacketBuffer& buffer) {
  int error = 0;
  socklen_t length = sizeof error;
  if (::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &length) < 0) error = errno;
  if (error == 0) error = std::atomic_ref(send_error_).load();
  Notice notice;
  const Outcome outcome = socket_.receive(writable_bytes_of(notice), deadline_after(kRestOfNotice));
  if (outcome == Outcome::kDone && notice.bytes <= buffer.size()) {
    buffer = notice.packet;
    if (auto packet = decode_packet(std::span(buffer).first(notice.bytes), n_pes_)) return *packet;
  }
  has_ended_ = true;
  // The kernel of a dead process closes or resets the connection. Any other end is the network's.
  if (outcome == Outcome::kClosed && (error == 0 || error == ECONNRESET || error == EPIPE)) {
    return {{Message::Kind::kDied, pe_, 0}, {}};
  }
  return {{Message::Kind::kUnreachable, pe_, static_cast<std::uint64_t>(my_pe_)}, {}};
}

std::vector<MachineLink> connect_machines(Bootstrap& bootstrap, const std::vector<int>& machine_of,
                                          const std::optional<Address>& address, Seconds timeout,
                                          Seconds limit) {
  const std::vector<int> firsts = first_pes_of(machine_of);
  const int machine = machine_of[bootstrap.rank()];
  const bool is_first = firsts[machine] == bootstrap.rank();
  Listening mine;
  std::optional<Acceptor> acceptor;
  if (is_first && address) {
    Socket listener = Socket::listen(*address, SOCK_STREAM);
    if (!listener) throw Error("no TCP port is free on ", address->interface_name());
    mine.address = listener.address();
    fill_random(mine.secret);
    acceptor.emplace(std::move(listener), mine.secret);
  }
  const std::vector<Listening> all = bootstrap.allgather(mine);
  if (std::ranges::any_of(firsts, [&](int pe) { return all[pe].address.length == 0; })) return {};

  std::vector<MachineLink> links;
  const Deadline deadline = deadline_after(timeout);
  if (is_first && machine != 0) {
    const int pe = firsts[(machine - 1) / 2];
    links.emplace_back(connect_to_parent(pe, all[pe], bootstrap, deadline), pe, bootstrap, limit);
  }
  bootstrap.barrier();  // It names a PE that could not connect, which nobody then waits for.

  std::vector<int> children;
  for (const int child : {2 * machine + 1, 2 * machine + 2}) {
    if (is_first && child < std::ssize(firsts)) children.push_back(firsts[child]);
  }
  while (!children.empty()) {
    std::vector<pollfd> watched;
    acceptor->watch(watched);
    if (Clock::now() >= deadline || !wait_for(watched, deadline)) {
      throw PeerLost(name_pes(children), " did not connect within ", timeout.count(),
                     " s (ANYSHMEM_INIT_TIMEOUT)");
    }
    for (auto& [socket, hello] : acceptor->admit(children.size())) {
      if (std::erase(children, hello.rank) == 0) continue;
      links.emplace_back(std::move(socket), hello.rank, bootstrap, limit);
    }
  }
  return links;
}

}  // namespace anyshmem::detail
