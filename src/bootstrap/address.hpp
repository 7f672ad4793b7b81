#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>

namespace anyshmem::detail {

struct Address {
  sockaddr_storage storage{};
  socklen_t length = 0;

  /// A Unix address that is no file, and that vanishes with its socket.
  static Address abstract(std::string_view name);
  /// The address of an interface given by name or by number, with the port left open.
  static Address of_interface(const std::string& interface);

  [[nodiscard]] bool is_local() const { return storage.ss_family == AF_UNIX; }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] std::string text() const;

  /// These two are for an Internet address of this machine.
  [[nodiscard]] Address without_port() const;
  [[nodiscard]] std::string interface_name() const;
};

}  // namespace anyshmem::detail
