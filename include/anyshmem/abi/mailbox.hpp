// Small writes and atomics that the host asks its GPU to perform.
//
// Atomics are atomic against each other only if one processor performs them all, so the host and
// the proxy post theirs here.
#pragma once

#include <anyshmem/abi/command.hpp>
#include <cstddef>

namespace anyshmem::detail {

struct alignas(16) MailboxOp {
  std::byte* address;
  std::uint32_t phase;  ///< Rises along a batch. A phase takes effect before the next begins.
  bool is_atomic;
  bool fetches;
  AtomicOp op;
  std::uint8_t bytes;
  std::uint64_t data[2];  ///< A payload; or operand and expected value in, the old value out.

  /// In a batch of copies.
  [[nodiscard]] ANYSHMEM_BOTH static MailboxOp copy(std::byte* to, const void* from,
                                                    std::uint32_t bytes) {
    return {to, 0, false, false, {}, 0, {reinterpret_cast<std::uintptr_t>(from), bytes}};
  }
};

/// In pinned host memory. It holds one batch at a time.
struct Mailbox {
  static constexpr unsigned kCapacity = 1 << 14;
  /// Up to this, one waiting thread is quicker than a kernel.
  static constexpr unsigned kShortBatch = 4;
  /// In `posted`: the batch holds copies, in no order, between addresses that kernels reach.
  static constexpr std::uint64_t kCopies = std::uint64_t{1} << 62;
  /// In `posted`: a kernel is on its way, and waiting threads should leave the batch to it.
  static constexpr std::uint64_t kReserved = std::uint64_t{1} << 63;

  alignas(128) std::uint64_t posted;     ///< The batch's number, with its length in the high half.
  alignas(128) std::uint32_t done;       ///< The number of the last batch served.
  alignas(128) std::uint32_t heartbeat;  ///< Changes while a waiting thread polls the mailbox.
  /// Counts the service kernels that have started, for each stream that launches them.
  alignas(128) std::uint32_t started[2];
  alignas(128) MailboxOp entries[kCapacity];
};

ANYSHMEM_INLINE unsigned batch_length(std::uint64_t posted) { return std::uint16_t(posted >> 32); }

}  // namespace anyshmem::detail
