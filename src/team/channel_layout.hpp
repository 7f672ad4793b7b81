// The scratch space through which a team's collectives on a stream pass.
//
// It is divided into channels. Work-group c of a call works on channel c, and talks only to the
// same work-group of the other members, so a call needs no barrier across its grid. A channel is a
// Team record whose inbox has a slot for every member, mapped or not, and then its stages.
#pragma once

#include <anyshmem/abi/collectives.hpp>
#include <anyshmem/abi/team.hpp>

namespace anyshmem::detail {

inline constexpr int kMaxChannelMembers = 512;

/// Up to this size, the inboxes of a team in one node have room for data.
inline constexpr int kMaxFlaggedMembers = 8;

/// A slot of the inbox begins with a cache line for the header. Flagged data follows it.
inline constexpr unsigned kChannelHeaderWords = 16;

/// The work-groups that share a row pass each other sums through this many words.
inline constexpr unsigned kMaxRowSharers = 16;

/// What kernels know of a team's channels. Offsets count from the start of a channel.
struct ChannelLayout {
  std::byte* own;
  std::byte* peers[kMaxFlaggedMembers - 1];  ///< The others' first channels, for flagged data.
  std::byte* window;
  int size;
  int rank;
  bool one_node;
  std::uint32_t channel_bytes;
  std::uint32_t inbox_at;
  std::uint32_t slot_words;
  std::uint32_t flagged_bytes;  ///< The data that one slot of the inbox holds.
  std::uint32_t sharers_at;
  std::uint32_t stages_at;
  std::uint32_t stage_bytes;  ///< Each member has one stage for odd rounds and one for even rounds.
};

/// The first five have the codes of <anyshmem/binding.h>.
enum class ChannelKind : std::uint8_t {
  kBroadcast,
  kFcollect,
  kAlltoall,
  kReduce,
  kReduceScatter,
  kAlltoallRows,
  kReduceNorm,
};

/// DLPack's type code, and the logarithm of an element's bytes.
struct ElementType {
  enum Code : std::uint8_t { kInt = 0, kUnsigned = 1, kFloat = 2, kBfloat = 4 };
  std::uint8_t code : 5;
  std::uint8_t log_bytes : 3;

  [[nodiscard]] ANYSHMEM_BOTH constexpr unsigned bytes() const { return 1U << log_bytes; }
  [[nodiscard]] ANYSHMEM_BOTH constexpr bool is(Code other, unsigned other_bytes) const {
    return code == other && bytes() == other_bytes;
  }
};

/// What the members of a call must agree on, besides its size.
struct ChannelOperation {
  ChannelKind kind;
  ElementType type;
  Reduction op = Reduction::kSum;
  bool averages = false;
  int root = 0;

  [[nodiscard]] ANYSHMEM_BOTH bool reduces() const {
    return kind >= ChannelKind::kReduce && kind != ChannelKind::kAlltoallRows;
  }
  /// Whether `source`, and then `dest`, has a part for each member.
  [[nodiscard]] ANYSHMEM_BOTH bool scatters() const {
    return kind == ChannelKind::kAlltoall || kind == ChannelKind::kReduceScatter;
  }
  [[nodiscard]] ANYSHMEM_BOTH bool gathers() const {
    return kind == ChannelKind::kAlltoall || kind == ChannelKind::kFcollect;
  }

  /// These two convert to and from the `detail` of a Signature.
  [[nodiscard]] std::uint32_t packed() const {
    return unsigned(kind) | unsigned(op) << 3 | unsigned{averages} << 6 | type.code << 7 |
           type.log_bytes << 12 | root << 15;
  }
  static ChannelOperation unpack(std::uint32_t bits) {
    return {ChannelKind(bits & 7),
            {std::uint8_t(bits >> 7 & 31), std::uint8_t(bits >> 12 & 7)},
            Reduction(bits >> 3 & 7),
            (bits >> 6 & 1) != 0,
            int(bits >> 15)};
  }
};

}  // namespace anyshmem::detail
