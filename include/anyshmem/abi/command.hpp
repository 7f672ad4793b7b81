// The ring through which kernels and host threads hand operations to the proxy.
//
// A producer takes a ticket, waits until the ticket's slot is free and fills it. The proxy reads
// the slots in ticket order, so a command that happens before another is also seen before it.
#pragma once

#include <anyshmem/abi/annotations.hpp>

#include <cstdint>

namespace anyshmem::detail {

enum class AtomicOp : std::uint8_t {
  kFetch = 0,
  kSet = 1,
  kSwap = 2,
  kAdd = 3,
  kAnd = 4,
  kOr = 5,
  kXor = 6,
  kCompareSwap = 7,
  kAddFloat = 8  ///< Of a half, a float or a double, by the width.
};

/// An atomic operation on 4 or 8 bytes. On 2 bytes there are kFetch, kSet, kSwap and kAddFloat.
struct Atomic {
  AtomicOp op;
  std::uint8_t width;
  bool fetches;  ///< Whether the caller waits for the old value.
  std::uint64_t operand;
  std::uint64_t expected;  ///< For kCompareSwap.
};

ANYSHMEM_INLINE bool has_width(AtomicOp op, std::uint64_t bytes) {
  return bytes == 8 || bytes == 4 ||
         (bytes == 2 && (op <= AtomicOp::kSwap || op == AtomicOp::kAddFloat));
}

/// A place in another PE is an offset in its device window, or with this bit in its host window.
inline constexpr std::uint64_t kHostWindow = std::uint64_t{1} << 47;

inline constexpr unsigned kInlineBytes = 16;

enum class Opcode : std::uint8_t {
  kWrite = 0,   ///< Stores the first `bytes` bytes of `a` and `b`.
  kRead = 1,    ///< Replies with `bytes` bytes.
  kPut = 2,     ///< Copies `b` bytes from the local address `a`. Replies once the source is free.
  kGet = 3,     ///< Copies `b` bytes to the local address `a`. Replies once they are there.
  kAtomic = 4,  ///< `op` on `bytes` bytes, with operand `a` and expected value `b`. Replies the old
                ///< value.
  kFence = 5,   ///< At each PE, earlier writes, puts and atomics take effect before later ones.
  kQuiet = 6,   ///< Replies once the earlier commands to `pe`, or to all for -1, are complete.
};

struct Command {
  Opcode opcode;
  AtomicOp op;
  std::uint8_t bytes;
  bool replies;  ///< The producer waits for a Reply.
  bool ordered;  ///< Takes effect after the earlier commands to `pe`, as a signal must.
  int pe;
  std::uint64_t offset;
  std::uint64_t a;
  std::uint64_t b;
};

/// A packed Command. The top bit of every word tells the lap in which it was written, so the words
/// need no order among them, and the producer no fence.
struct Slot {
  std::uint64_t words[4];
};

inline constexpr std::uint64_t kRingSlots = std::uint64_t{1} << 16;
inline constexpr std::uint64_t kLapBit = std::uint64_t{1} << 63;

/// Set in the first lap, since the ring starts zeroed.
ANYSHMEM_INLINE std::uint64_t lap_of(std::uint64_t ticket) {
  return (ticket & kRingSlots) == 0 ? kLapBit : 0;
}

ANYSHMEM_INLINE Slot pack(const Command& command, std::uint64_t ticket) {
  using U64 = std::uint64_t;
  const U64 lap = lap_of(ticket);
  const U64 header = U64(std::uint32_t(command.pe)) | U64(command.opcode) << 32 |
                     U64(command.op) << 40 | U64(command.bytes) << 48 | U64(command.replies) << 56 |
                     U64(command.ordered) << 57 | (command.a >> 63) << 58 | (command.b >> 63) << 59;
  return {{lap | header, lap | command.offset, lap | (command.a & ~kLapBit),
           lap | (command.b & ~kLapBit)}};
}

ANYSHMEM_INLINE Command unpack(const Slot& slot) {
  const std::uint64_t header = slot.words[0];
  return {Opcode(std::uint8_t(header >> 32)),
          AtomicOp(std::uint8_t(header >> 40)),
          std::uint8_t(header >> 48),
          (header >> 56 & 1) != 0,
          (header >> 57 & 1) != 0,
          int(std::uint32_t(header)),
          slot.words[1] & ~kLapBit,
          (slot.words[2] & ~kLapBit) | (header >> 58 & 1) << 63,
          (slot.words[3] & ~kLapBit) | (header >> 59 & 1) << 63};
}

/// The answer to the command with some ticket, at `replies[ticket % kReplySlots]`. The proxy waits
/// for `owner` to be 0, fills `value` and releases `ticket + 1` into `owner`; the producer reads
/// the value and releases 0.
struct alignas(32) Reply {
  std::uint64_t value[2];
  std::uint64_t owner;
};

inline constexpr std::uint64_t kReplySlots = std::uint64_t{1} << 14;

/// The part of a ring that the proxy sees: host memory, pinned if a GPU fills it. It starts zeroed.
struct Ring {
  /// A GPU stores 16 bytes at a time. With the halves of the slots apart, the stores of a wave's
  /// lanes are neighbours, and cross the bus as whole lines.
  alignas(128) std::uint64_t halves[2][kRingSlots][2];
  Reply replies[kReplySlots];
  alignas(128) std::uint64_t head;  ///< Tickets below it have been read; their slots are free.

  ANYSHMEM_BOTH std::uint64_t* word(std::uint64_t ticket, unsigned index) {
    return &halves[index / 2][ticket % kRingSlots][index % 2];
  }
};

/// The part that only producers write, in the memory nearest to them.
struct RingTail {
  alignas(128) std::uint64_t next_ticket;
  alignas(128) std::uint64_t known_head;  ///< Saves a trip across the bus for each command.
};

}  // namespace anyshmem::detail
