#include "bootstrap/address.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "config/values.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

std::string numeric_host(const Address& address) {
  std::array<char, NI_MAXHOST> host{};
  const int result = ::getnameinfo(address.get(), address.length, host.data(), host.size(), nullptr,
                                   0, NI_NUMERICHOST);
  return result == 0 ? host.data() : "an unknown address";
}

struct Interface {
  std::string name;
  bool is_loopback;
  Address address;
  std::string host;
};

/// One entry for each address of this machine, with those of IPv4 first.
std::vector<Interface> list_interfaces() {
  ifaddrs* first = nullptr;
  check_system(::getifaddrs(&first), "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
  std::vector<Interface> interfaces;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family) continue;
      Address address;
      address.length = family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
      std::memcpy(&address.storage, entry->ifa_addr, address.length);
      const std::string host = numeric_host(address);
      if (host.starts_with("fe80:")) continue;  // Link-local: it means nothing to other machines.
      interfaces.push_back(
          {entry->ifa_name, (entry->ifa_flags & IFF_LOOPBACK) != 0, address, host});
    }
  }
  return interfaces;
}

/// A list as rocSHMEM and NCCL take it: beginnings of names, or after "=" whole names. A "^" in
/// front of all chooses the other interfaces, of which loopback would serve no other machine.
bool is_listed(const Interface& entry, std::string_view list) {
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool whole = list.starts_with('=');
  if (whole) list.remove_prefix(1);
  const std::string_view name = entry.name;
  const bool named = std::ranges::any_of(split_at(list, ','), [&](std::string_view item) {
    return whole ? name == item : !item.empty() && name.starts_with(item);
  });
  return excludes ? !named && !entry.is_loopback : named;
}

}  // namespace

Address Address::abstract(std::string_view name) {
  sockaddr_un local{};
  local.sun_family = AF_UNIX;
  const std::size_t copied = name.copy(&local.sun_path[1], sizeof local.sun_path - 1);
  Address address;
  std::memcpy(&address.storage, &local, sizeof local);
  address.length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  return address;
}

Address Address::of_interface(const std::string& interface) {
  std::string choices;
  std::optional<Address> listed;
  for (const Interface& entry : list_interfaces()) {
    if (interface == entry.name || interface == entry.host) return entry.address;
    if (!listed && is_listed(entry, interface)) listed = entry.address;
    choices += concat(choices.empty() ? "" : ", ", entry.name, " (", entry.host, ")");
  }
  if (listed) return *listed;
  throw Error("ANYSHMEM_INTERFACE, ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME or NVSHMEM_BOOTSTRAP_UID_* is ",
              printable(interface),
              ", but must be one of this machine's interfaces or addresses: ", choices);
}

std::string Address::text() const {
  if (is_local()) return "a local socket";
  // The port has the same place in both families.
  sockaddr_in internet{};
  std::memcpy(&internet, &storage, sizeof internet);
  return concat(numeric_host(*this), " port ", ntohs(internet.sin_port));
}

Address Address::without_port() const {
  Address address = *this;
  std::memset(reinterpret_cast<char*>(&address.storage) + offsetof(sockaddr_in, sin_port), 0,
              sizeof(in_port_t));
  return address;
}

std::string Address::interface_name() const {
  const std::string host = numeric_host(*this);
  for (const Interface& entry : list_interfaces()) {
    if (entry.host == host) return entry.name;
  }
  throw Error("no interface of this machine has the address ", host, "; set ANYSHMEM_INTERFACE");
}

}  // namespace anyshmem::detail
