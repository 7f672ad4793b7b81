#include "bootstrap/job_id.hpp"

#include <unistd.h>

#include <bit>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "bootstrap/root.hpp"
#include "bootstrap/wire.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

/// Starts a hub that lasts until its job is done with it, or this process ends.
Address open_hub(const std::string& interface, const Secret& secret) {
  static std::mutex mutex;
  static std::list<BootstrapRoot> hubs;
  Socket listener = Socket::listen(Address::of_interface(interface), SOCK_STREAM);
  if (!listener) throw Error("no TCP port is free on ", interface);
  const Address address = listener.address();
  const std::scoped_lock lock(mutex);
  hubs.remove_if([](const BootstrapRoot& hub) { return hub.finished(); });
  hubs.emplace_back(std::move(listener), secret, -1);
  return address;
}

}  // namespace

JobId make_job_id(const std::string& interface) {
  UniqueIdData invitation;
  invitation.machine = machine_fingerprint();
  fill_random(invitation.name);
  fill_random(invitation.secret);
  if (!interface.empty()) {
    const Address address = open_hub(interface, invitation.secret);
    std::memcpy(invitation.tcp_address.data(), &address.storage, invitation.tcp_address.size());
    invitation.tcp_length = address.length;
  }
  return encode_unique_id(invitation);
}

JobId job_id_from_name(std::string_view name) {
  UniqueIdData invitation;
  invitation.machine = machine_fingerprint();
  const std::array<std::uint64_t, 2> words{::geteuid(), digest(std::as_bytes(std::span(name)))};
  invitation.name = std::bit_cast<SocketName>(words);
  return encode_unique_id(invitation);
}

std::string new_local_job_id() { return hexadecimal(make_job_id()); }

JobId job_id_from_text(std::string_view text) {
  JobId id{};
  if (!parse_hexadecimal(text, id)) {
    throw Error("ANYSHMEM_JOB is not a job id; leave it to anyshmem-run to set");
  }
  decode_unique_id(id);
  return id;
}

}  // namespace anyshmem::detail
