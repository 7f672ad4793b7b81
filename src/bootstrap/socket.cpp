#include "bootstrap/socket.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <set>

#include "util/error.hpp"
#include "util/interrupt.hpp"

namespace anyshmem::detail {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

/// Every open Socket. fork() takes the lock, so a child never has one that is not listed.
struct OpenSockets {
  std::mutex mutex;
  std::set<int> fds;

  static OpenSockets& get() {
    // Never destroyed: static destructors may still close sockets, or fork.
    static OpenSockets* const sockets = [] {
      if (::pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                           [] { get().cut_in_child(); }) != 0) {
        throw Error("cannot register a fork handler");
      }
      return new OpenSockets;
    }();
    return *sockets;
  }

  // An unconnected socket takes each number, so that the child's destructors close nothing else.
  void cut_in_child() {
    if (!fds.empty()) {
      const int unconnected = ::socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0);
      for (const int fd : fds) {
        if (::dup3(unconnected, fd, O_CLOEXEC) < 0) ::close(fd);
      }
      ::close(unconnected);
    }
    mutex.unlock();
  }
};

[[noreturn]] void throw_errno(const char* tried) {
  const int cause = errno;
  throw Error(tried, ": ", std::generic_category().message(cause),
              cause == EMFILE ? "; raise the limit with ulimit -n" : limits_behind(cause));
}

Outcome wait_until_ready(int fd, short events, Deadline deadline) {
  pollfd watched{fd, events, 0};
  return wait_for({&watched, 1}, deadline) ? Outcome::kDone : Outcome::kTimedOut;
}

/// Room for one descriptor beside a message.
struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

}  // namespace

Deadline deadline_after(std::chrono::duration<double> time) {
  constexpr std::chrono::duration<double> kLongest(1e9);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(time, kLongest));
}

bool wait_for(std::span<pollfd> watched, Deadline deadline) {
  constexpr std::chrono::milliseconds kLongestPoll = std::chrono::hours(1);
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        std::clamp<Clock::duration>(deadline - Clock::now(), {}, kLongestPoll));
    const int ready = ::poll(watched.data(), watched.size(), static_cast<int>(left.count()));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw_errno("cannot wait for a socket");
    if (ready < 0 && is_interrupted()) throw Error("interrupted");
    if (ready == 0 && Clock::now() >= deadline) return false;
  }
}

void make_room_for_descriptors(std::size_t count) {
  constexpr rlim_t kForTheProgram = 512;
  rlimit limit{};
  check_system(::getrlimit(RLIMIT_NOFILE, &limit), "cannot read the limit on descriptors");
  // New descriptors take the lowest free numbers, so those in use among them count too.
  for (std::size_t fd = 0; fd < std::min<rlim_t>(count, limit.rlim_max); ++fd) {
    if (::fcntl(static_cast<int>(fd), F_GETFD) >= 0) ++count;
  }
  if (limit.rlim_max < count) {
    throw Error("a job of this size needs ", count, " descriptors in a process, but ulimit -Hn is ",
                limit.rlim_max);
  }
  if (limit.rlim_cur >= count + kForTheProgram) return;
  limit.rlim_cur = std::min(limit.rlim_max, count + kForTheProgram);
  check_system(::setrlimit(RLIMIT_NOFILE, &limit), "cannot raise the limit on descriptors");
}

template <class Open>
Socket Socket::guarded(Open open) {
  OpenSockets& sockets = OpenSockets::get();
  Socket socket;
  const std::scoped_lock lock(sockets.mutex);
  socket.fd_ = above_standard_streams(open());
  if (socket) sockets.fds.insert(socket.fd_);
  return socket;
}

Socket Socket::open(int family, int type) {
  Socket socket = guarded([&] {
    const int fd = ::socket(family, type | kSocketFlags, 0);
    if (fd < 0) throw_errno("cannot open a socket");
    return fd;
  });
  if (family != AF_UNIX) {
    const int on = 1;  // Accepted sockets inherit it.
    check_system(::setsockopt(socket.fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on),
                 "cannot set TCP_NODELAY");
  }
  return socket;
}

Socket::~Socket() {
  if (fd_ < 0) return;
  OpenSockets& sockets = OpenSockets::get();
  const std::scoped_lock lock(sockets.mutex);
  sockets.fds.erase(fd_);
  ::close(fd_);
}

Socket Socket::listen(const Address& address, int type) {
  // A listener that could accept nobody could not tell anybody why.
  constexpr std::size_t kLeastForAJob = 8;
  make_room_for_descriptors(kLeastForAJob);
  Socket socket = open(address.storage.ss_family, type);
  const int bound = ::bind(socket.fd_, address.get(), address.length);
  if (bound < 0 && errno == EADDRINUSE) return {};
  if (bound < 0 || ::listen(socket.fd_, SOMAXCONN) < 0) throw_errno("cannot listen for other PEs");
  return socket;
}

std::pair<Socket, Outcome> Socket::connect(const Address& address, int type, Deadline deadline) {
  Socket socket = open(address.storage.ss_family, type);
  int error = ::connect(socket.fd_, address.get(), address.length) < 0 ? errno : 0;
  if (error == EINPROGRESS || error == EINTR) {
    if (wait_until_ready(socket.fd_, POLLOUT, deadline) != Outcome::kDone) {
      return {Socket(), Outcome::kTimedOut};
    }
    socklen_t length = sizeof error;
    check_system(::getsockopt(socket.fd_, SOL_SOCKET, SO_ERROR, &error, &length),
                 "cannot read a socket's state");
  }
  if (error == EAGAIN) return {Socket(), Outcome::kTimedOut};
  if (error == ECONNREFUSED || error == ECONNRESET) return {Socket(), Outcome::kClosed};
  if (error != 0) {
    throw Error("cannot connect to ", address.text(), ": ", std::generic_category().message(error));
  }
  if (socket.peer_is_other_user()) {
    throw Error("the job's socket belongs to another user; all PEs must run as one user");
  }
  return {std::move(socket), Outcome::kDone};
}

Socket Socket::accept() const {
  return guarded([&] {
    const int fd = ::accept4(fd_, nullptr, nullptr, kSocketFlags);
    // Any other error belongs to the one connection.
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)) {
      throw_errno("cannot accept another PE");
    }
    return fd;
  });
}

Address Socket::address() const {
  Address address;
  address.length = sizeof address.storage;
  check_system(::getsockname(fd_, reinterpret_cast<sockaddr*>(&address.storage), &address.length),
               "cannot read a socket's address");
  return address;
}

bool Socket::peer_is_other_user() const {
  if (!address().is_local()) return false;
  ucred peer{};
  socklen_t length = sizeof peer;
  return ::getsockopt(fd_, SOL_SOCKET, SO_PEERCRED, &peer, &length) < 0 || peer.uid != ::geteuid();
}

Outcome Socket::send(std::span<const std::byte> bytes, Deadline deadline, int attached) const {
  while (!bytes.empty()) {
    iovec data{const_cast<std::byte*>(bytes.data()), bytes.size()};
    Control control;
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    if (attached >= 0) {
      message.msg_control = &control;
      message.msg_controllen = sizeof control;
      cmsghdr* const header = CMSG_FIRSTHDR(&message);
      header->cmsg_len = CMSG_LEN(sizeof attached);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), &attached, sizeof attached);
    }
    if (const ssize_t sent = ::sendmsg(fd_, &message, MSG_NOSIGNAL); sent >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN && errno != EINTR) {
      return Outcome::kClosed;
    } else if (wait_until_ready(fd_, POLLOUT, deadline) != Outcome::kDone) {
      return Outcome::kTimedOut;
    }
  }
  return Outcome::kDone;
}

Outcome Socket::receive(std::span<std::byte> bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    if (wait_until_ready(fd_, POLLIN, deadline) != Outcome::kDone) return Outcome::kTimedOut;
    const Received received = receive_some(bytes);
    if (received.closed) return Outcome::kClosed;
    bytes = bytes.subspan(received.bytes);
  }
  return Outcome::kDone;
}

Socket::Received Socket::receive_some(std::span<std::byte> bytes) const {
  iovec data{bytes.data(), bytes.size()};
  Control control;
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = &control;
  message.msg_controllen = CMSG_LEN(sizeof(int));  // Unpadded, or a second one would fit.
  ssize_t count = ::recvmsg(fd_, &message, MSG_CMSG_CLOEXEC);
  // A peer that closes with unread input resets us once, ahead of the last data that it sent.
  if (count < 0 && errno == ECONNRESET) count = ::recvmsg(fd_, &message, MSG_CMSG_CLOEXEC);
  if (count < 0) return {.closed = errno != EAGAIN && errno != EINTR};

  Received received{.bytes = static_cast<std::size_t>(count), .closed = count == 0};
  const cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
      header->cmsg_len >= CMSG_LEN(sizeof(int))) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    received.attached = Descriptor(fd);
  }
  received.lost_attachment = !received.attached && (message.msg_flags & MSG_CTRUNC) != 0;
  return received;
}

}  // namespace anyshmem::detail
