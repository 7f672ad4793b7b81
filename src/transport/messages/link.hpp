#pragma once

#include <cstdint>
#include <span>

#include "transport/access_batch.hpp"
#include "transport/transport.hpp"

namespace anyshmem::detail::messages {

/// Which part started a channel operation. The low half of its cookie is that part's own.
enum class Owner : std::uint8_t { kOutbox, kInbox, kOrigin, kTarget, kBarrier };

constexpr std::uint64_t cookie_of(Owner owner, std::size_t index) {
  return static_cast<std::uint64_t>(owner) << 32 | index;
}

/// What the parts of the message transport share.
struct Link {
  const TransportConfig& config;
  Channel& channel;
  AccessBatch access{*config.access};
  std::function<ExposedPiece(std::uint64_t offset)> find_piece{};  ///< Empty without RMA.
  bool isolates_peers = false;

  /// Memory that both the network and the DeviceAccess reach quickly.
  std::span<std::byte> allocate(std::size_t bytes) {
    const std::span<std::byte> memory = channel.allocate(bytes);
    if (!access.is_host()) config.access->pin(memory.data(), bytes);
    return memory;
  }
};

}  // namespace anyshmem::detail::messages
