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

/// Starts a root that lasts until its job is done with it, or this process ends.
Address open_root(const std::string& interface, const Secret& secret) {
  static std::mutex mutex;
  static std::list<BootstrapRoot> roots;
  Socket listener = Socket::listen(Address::of_interface(interface), SOCK_STREAM);
  if (!listener) throw Error("no TCP port is free on ", interface);
  const Address address = listener.address();
  const std::scoped_lock lock(mutex);
  roots.remove_if([](const BootstrapRoot& root) { return root.finished(); });
  roots.emplace_back(std::move(listener), secret, -1);
  return address;
}

}  // namespace

JobId make_job_id(const std::string& interface) {
  UniqueIdData id_data;
  id_data.machine = machine_fingerprint();
  fill_random(id_data.name);
  fill_random(id_data.secret);
  if (!interface.empty()) {
    const Address address = open_root(interface, id_data.secret);
    std::memcpy(id_data.tcp_address.data(), &address.storage, id_data.tcp_address.size());
    id_data.tcp_length = address.length;
  }
  return encode_unique_id(id_data);
}

JobId job_id_from_name(std::string_view name) {
  UniqueIdData id_data;
  id_data.machine = machine_fingerprint();
  const std::array<std::uint64_t, 2> words{::geteuid(), digest(std::as_bytes(std::span(name)))};
  id_data.name = std::bit_cast<SocketName>(words);
  return encode_unique_id(id_data);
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
