#pragma once

// What PEs send each other at start-up, and the checks on it. Structures have no padding and go
// out as they lie in memory: PEs of different byte order disagree on kProtocol and never connect.

#include <anyshmem/abi/version.hpp>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bootstrap/address.hpp"
#include "bootstrap/job_id.hpp"

namespace anyshmem::detail {

/// It never changes, nor do UniqueIdData, Hello, Frame and VersionRecord. So any launcher can start
/// PEs of any release, and PEs of different releases get far enough to name each other's version.
inline constexpr std::uint32_t kProtocol = 0x414e5902;

using Secret = std::array<std::uint8_t, 32>;

inline bool same_secret(const Secret& one, const Secret& other) {
  // Volatile, so that the compiler cannot stop at the first difference.
  volatile unsigned difference = 0;
  for (std::size_t i = 0; i < one.size(); ++i) {
    difference = difference | static_cast<unsigned>(one[i] ^ other[i]);
  }
  return difference == 0;
}

/// Any user can list socket names, so they share no bits with secrets.
using SocketName = std::array<std::uint8_t, 16>;

/// This is FNV-1a. It detects accidental damage, and is not cryptographic.
std::uint64_t digest(std::span<const std::byte> bytes);
void fill_random(std::span<std::uint8_t> bytes);
std::string hexadecimal(std::span<const std::uint8_t> bytes);
/// False unless the text fills `bytes` exactly.
bool parse_hexadecimal(std::string_view text, std::span<std::uint8_t> bytes);
Address local_address(const SocketName& name);

/// Equal in processes that reach each other's abstract sockets.
std::uint64_t machine_fingerprint();

/// What a JobId holds.
struct UniqueIdData {
  std::uint32_t protocol = kProtocol;
  std::uint32_t tcp_length = 0;  ///< 0 if the root listens at `name` on `machine`.
  std::array<std::uint8_t, 32> tcp_address{};
  std::uint64_t machine = 0;
  SocketName name{};
  Secret secret{};
  std::array<std::uint8_t, 24> unused{};
  std::uint64_t checksum = 0;

  [[nodiscard]] Address address() const;
};

JobId encode_unique_id(UniqueIdData id_data);
/// Throws unless the id came whole from encode_unique_id.
UniqueIdData decode_unique_id(const JobId& id);

/// The first bytes on every connection.
struct Hello {
  std::uint32_t protocol = kProtocol;
  std::int32_t rank = 0;
  std::int32_t size = 0;
  std::uint32_t timeout_ms = 0;
  Secret secret{};
  std::uint32_t stall_ms = 0;  ///< 0 for never.
};

/// Is empty unless it is well formed and knows the secret. The time taken tells nothing of the
/// secret.
std::optional<Hello> decode_hello(std::span<const std::byte> bytes, const Secret& secret);

/// Precedes `bytes` bytes between a PE and the root.
struct Frame {
  enum class Kind : std::uint32_t {  // NOLINT(performance-enum-size): fills the structure.
    kData,
    kAccepted,  ///< Lets a PE name the root's process, should that die before all have come.
    kError,
    kPeerLost,
    kStall,  ///< The answer is late. One PE is told whom the root waits for, the others nothing.
    kPatientData  ///< From a PE, for a round with no time limit.
  };
  static constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 31;

  Kind kind = Kind::kData;
  std::int32_t root_rank = -1;  ///< From the root: the PE whose process it runs in, if any.
  std::uint64_t bytes = 0;
};

/// What each PE gives to the first allgather, over any kind of bootstrap. Release 0.1 gives as many
/// bytes, with a digest of its machine in place of the mark, so it takes this PE for a remote one.
struct VersionRecord {
  static constexpr std::uint64_t kMark = 0x6d656d6873796e61;  ///< "anyshmem", in ASCII.

  std::uint64_t mark = kMark;
  Version version = kVersion;
  std::array<std::uint8_t, 40> unused{};
};
static_assert(sizeof(VersionRecord) == 56);

/// One packet between two PEs, followed by a failure's text or an IpcHandle's bytes.
struct Message {
  enum class Kind : std::uint32_t {  // NOLINT(performance-enum-size): fills the structure.
    kFetch,
    kHandle,
    kNoHandle,
    kDied,
    kFailed,
    kExit,
    kUnreachable,
    kGoodbye
  };
  static constexpr std::size_t kMaxTailBytes = 4096;

  Kind kind = Kind::kFetch;
  std::int32_t pe = 0;  ///< The PE that it is about, since failures are forwarded.
  /// An IpcHandle's key, an exit status, the PE that lost a link, or whether a goodbye is early.
  std::uint64_t value = 0;
};

using PacketBuffer = std::array<std::byte, sizeof(Message) + Message::kMaxTailBytes>;

struct Packet {
  Message message;
  std::span<const std::byte> tail;
};

/// Cuts a tail that is too long. The result lies in `buffer`.
std::span<const std::byte> encode_packet(const Packet& packet, PacketBuffer& buffer);
/// Is empty unless it is well formed for a job of `size` PEs. The tail lies in `bytes`.
std::optional<Packet> decode_packet(std::span<const std::byte> bytes, int size);

}  // namespace anyshmem::detail
