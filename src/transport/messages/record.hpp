// What proxies send each other: frames, each a header and any number of records.
//
// A frame mixes requests with replies. A PE's requests are served in order, and so are answered in
// order; no local address crosses the network. Large transfers travel as messages of their own.
#pragma once

#include <anyshmem/abi/command.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "transport/transport.hpp"
#include "util/error.hpp"

namespace anyshmem::detail::messages {

enum Tag : std::uint8_t { kFrameTag, kPutTag, kGetTag };

/// Networks commonly send up to 64 KiB over TCP without waiting for the receiver.
inline constexpr std::size_t kFrameBytes = 60 << 10;
/// Beyond this, the copies into and out of a frame cost more than a second message.
inline constexpr std::size_t kMaxPayloadBytes = 32 << 10;

/// What a PE may have asked of another that has not been served, in the units of cost_of(). This
/// bounds what either can be made to store for the other, in the proxy or in the network.
inline constexpr std::uint32_t kCredit = 384 << 10;
/// Charged once for a frame that holds requests, since a network stores far more than a tiny frame.
inline constexpr std::uint32_t kFrameCost = 1 << 10;
/// What a network may send of a large message before it is received.
inline constexpr std::uint32_t kBulkCost = 64 << 10;
/// Less credit than this is returned only in a frame that is sent anyway.
inline constexpr std::uint32_t kCreditWorthAFrame = kCredit / 4;
static_assert(kCreditWorthAFrame + kBulkCost + kFrameCost < kCredit,
              "a PE that is out of credit must be owed enough to be sent some");

struct FrameHeader {
  std::uint32_t sequence;  ///< Counts the sender's frames to this PE.
  std::uint32_t credit;    ///< Returned for requests that have been served.
};

enum class Kind : std::uint8_t {
  kPut,          ///< The data follows.
  kGet,          ///< Answered with the data.
  kBulkPut,      ///< The data comes under kPutTag.
  kBulkGet,      ///< The data goes under kGetTag.
  kAtomic,       ///< The operand follows, and for a compare-and-swap the expected value.
  kFetchAtomic,  ///< The same, answered with the old value in 8 bytes.
  kSignal,       ///< As kAtomic, and after the earlier requests. Later puts need not wait for it.
  kFlush,        ///< Answered once the earlier requests have taken effect.
  kPiece,        ///< Answered with the ExposedPiece that holds the offset.
  kWritten,      ///< The sender's puts by RMA have arrived, and kernels must be able to see them.
  kReply,        ///< The data follows.
};

struct Record {
  Kind kind;
  AtomicOp op{};
  bool fenced = false;  ///< It and all later requests take effect after the earlier ones.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  const std::byte* payload = nullptr;  ///< Of a record that was read.
};

// A record starts with one word: offset (48 bits), kind (4), op (4), fenced (1) and bytes (7), so
// that an 8-byte put takes 16. Larger sizes follow in a second word. Payloads are padded to words.
inline constexpr std::size_t kWord = 8;
inline constexpr std::uint64_t kLongSize = 127;

constexpr bool is_atomic(Kind kind) {
  return kind == Kind::kAtomic || kind == Kind::kFetchAtomic || kind == Kind::kSignal;
}
constexpr bool is_bulk(Kind kind) { return kind == Kind::kBulkPut || kind == Kind::kBulkGet; }
constexpr bool is_answered(Kind kind) {
  return kind == Kind::kGet || kind == Kind::kFetchAtomic || kind == Kind::kFlush ||
         kind == Kind::kPiece;
}
constexpr bool touches_memory(Kind kind) { return kind < Kind::kFlush; }

constexpr std::size_t payload_bytes(const Record& record) {
  if (record.kind == Kind::kPut || record.kind == Kind::kReply) return record.bytes;
  if (!is_atomic(record.kind)) return 0;
  return record.op == AtomicOp::kCompareSwap ? 2 * kWord : kWord;
}

constexpr std::size_t size_of(const Record& record) {
  const std::size_t header = record.bytes < kLongSize ? kWord : 2 * kWord;
  return header + (payload_bytes(record) + kWord - 1) / kWord * kWord;
}

constexpr Record reply_to(const Record& request) {
  return {.kind = Kind::kReply,
          .bytes = request.kind == Kind::kFetchAtomic ? kWord : request.bytes};
}

/// A request pays for its reply as well, and for the note that its sender keeps meanwhile.
constexpr std::uint32_t cost_of(const Record& request) {
  if (is_bulk(request.kind)) return kBulkCost;
  const std::size_t reply = is_answered(request.kind) ? size_of(reply_to(request)) + 64 : 0;
  return static_cast<std::uint32_t>(size_of(request) + reply);
}

/// Writes all but the payload, and returns its place.
inline std::byte* write_record(std::byte* to, const Record& record) {
  using U64 = std::uint64_t;
  const U64 word = record.offset | static_cast<U64>(record.kind) << 48 |
                   static_cast<U64>(record.op) << 52 | static_cast<U64>(record.fenced) << 56 |
                   std::min(record.bytes, kLongSize) << 57;
  std::memset(to + size_of(record) - kWord, 0, kWord);  // Padding must not leak old data.
  std::memcpy(to, &word, kWord);
  if (record.bytes < kLongSize) return to + kWord;
  std::memcpy(to + kWord, &record.bytes, kWord);
  return to + 2 * kWord;
}

[[noreturn]] inline void malformed(int sender, const char* fault) {
  throw Error("PE ", sender, " sent a malformed message: ", fault);
}

/// Reads the first record, which takes size_of() bytes, and checks all but its bounds.
[[gnu::always_inline]] inline Record read_record(std::span<const std::byte> from, int sender) {
  std::uint64_t word = 0;
  if (from.size() < kWord) malformed(sender, "a record is cut short");
  std::memcpy(&word, from.data(), kWord);
  Record record{static_cast<Kind>(word >> 48 & 15),
                static_cast<AtomicOp>(word >> 52 & 15),
                (word >> 56 & 1) != 0,
                word & (2 * kHostWindow - 1),
                word >> 57,
                from.data() + kWord};
  if (record.kind > Kind::kReply || record.op > AtomicOp::kAddFloat) {
    malformed(sender, "a record is of no known kind");
  }
  if (record.bytes == kLongSize) {
    if (from.size() < 2 * kWord) malformed(sender, "a record is cut short");
    std::memcpy(&record.bytes, record.payload, kWord);
    record.payload += kWord;
    const std::size_t most = is_bulk(record.kind) ? Channel::kMaxMessageBytes : kMaxPayloadBytes;
    if (record.bytes < kLongSize || record.bytes > most) malformed(sender, "a size is invalid");
  }
  if (!touches_memory(record.kind) && record.kind != Kind::kReply &&
      record.bytes != (record.kind == Kind::kPiece ? sizeof(ExposedPiece) : 0)) {
    malformed(sender, "a size is invalid");
  }
  if (is_atomic(record.kind) &&
      (!has_width(record.op, record.bytes) || (record.offset & (record.bytes - 1)) != 0)) {
    malformed(sender, "an atomic is misaligned or of no known width");
  }
  if (from.size() < size_of(record)) malformed(sender, "a record is cut short");
  return record;
}

}  // namespace anyshmem::detail::messages
