#include "bootstrap/wire.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>
#include <type_traits>

#include "bootstrap/bootstrap.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

static_assert(std::has_unique_object_representations_v<UniqueIdData> &&
              std::has_unique_object_representations_v<Hello> &&
              std::has_unique_object_representations_v<Frame> &&
              std::has_unique_object_representations_v<Message>);

std::uint64_t checksum_of(const UniqueIdData& id_data) {
  return digest(std::as_bytes(std::span(&id_data, 1)).first(offsetof(UniqueIdData, checksum)));
}

}  // namespace

std::uint64_t digest(std::span<const std::byte> bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes) {
    hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  }
  return hash;
}

void fill_random(std::span<std::uint8_t> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::getrandom(bytes.data(), bytes.size(), 0);
    if (count < 0 && errno == EINTR) continue;
    bytes = bytes.subspan(static_cast<std::size_t>(check_system(count, "cannot get random bytes")));
  }
}

std::string hexadecimal(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text;
}

bool parse_hexadecimal(std::string_view text, std::span<std::uint8_t> bytes) {
  if (text.size() != 2 * bytes.size()) return false;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char* const digits = &text[2 * i];
    if (std::from_chars(digits, digits + 2, bytes[i], 16).ptr != digits + 2) return false;
  }
  return true;
}

Address local_address(const SocketName& name) {
  return Address::abstract("anyshmem-" + hexadecimal(name));
}

std::uint64_t machine_fingerprint() {
  utsname system{};
  check_system(::uname(&system), "cannot read the host name");
  // Where /proc is hidden these two stay empty, and the host name has to do.
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat network {};
  if (::stat("/proc/thread-self/ns/net", &network) < 0) network.st_ino = 0;
  const std::string identity = concat(system.nodename, ' ', boot, ' ', network.st_ino);
  return digest(std::as_bytes(std::span(identity)));
}

Address UniqueIdData::address() const {
  if (tcp_length == 0) return local_address(name);
  Address address;
  std::memcpy(&address.storage, tcp_address.data(), tcp_address.size());
  address.length = tcp_length;
  return address;
}

JobId encode_unique_id(UniqueIdData id_data) {
  id_data.checksum = checksum_of(id_data);
  return std::bit_cast<JobId>(id_data);
}

UniqueIdData decode_unique_id(const JobId& id) {
  const auto id_data = std::bit_cast<UniqueIdData>(id);
  if (id_data.protocol >> 8 != kProtocol >> 8) {
    throw Error(
        "the unique id did not come from a get_uniqueid call; make it in one process and "
        "copy all its 128 bytes to the others");
  }
  if (id_data.protocol != kProtocol) {
    throw Error("the unique id comes from another version of anyshmem");
  }
  if (id_data.checksum != checksum_of(id_data) || id_data.tcp_length > id_data.tcp_address.size()) {
    throw Error("the unique id is damaged; copy all its 128 bytes, zero bytes included");
  }
  return id_data;
}

std::optional<Hello> decode_hello(std::span<const std::byte> bytes, const Secret& secret) {
  Hello hello;
  if (bytes.size() != sizeof hello) return std::nullopt;
  std::memcpy(&hello, bytes.data(), sizeof hello);
  if (!same_secret(hello.secret, secret) || hello.protocol != kProtocol || hello.rank < 0 ||
      hello.rank >= hello.size || hello.size > kMaxBootstrapPes) {
    return std::nullopt;
  }
  return hello;
}

std::span<const std::byte> encode_packet(const Packet& packet, PacketBuffer& buffer) {
  const auto tail = packet.tail.first(std::min(packet.tail.size(), Message::kMaxTailBytes));
  std::memcpy(buffer.data(), &packet.message, sizeof(Message));
  std::ranges::copy(tail, buffer.begin() + sizeof(Message));
  return std::span(buffer).first(sizeof(Message) + tail.size());
}

std::optional<Packet> decode_packet(std::span<const std::byte> bytes, int size) {
  Message message;
  if (bytes.size() < sizeof message || bytes.size() > sizeof(PacketBuffer)) return std::nullopt;
  std::memcpy(&message, bytes.data(), sizeof message);
  if (message.kind > Message::Kind::kGoodbye || message.pe < 0 || message.pe >= size) {
    return std::nullopt;
  }
  return Packet{message, bytes.subspan(sizeof message)};
}

}  // namespace anyshmem::detail
