// The buffer of an exchange, as the host describes it to the kernels.
//
// A round has a number, its epoch, and uses the next set of every rank's buffer. In a
// dispatch each rank writes a parcel: its counts, its routes and its tokens. The ranks that keep a
// copy of that parcel are its holders. In a combine each rank writes its results into the returns
// of the tokens' owners. A round ends with a flag from every rank to every other.
//
// A rank's holder in another node is its gateway there. In a combine the gateway sums that node's
// results for it, and sends them back as a reply.
#pragma once

#include <anyshmem/experts.h>
#include <anyshmem/abi/team.hpp>

#include "kernels/permit.hpp"
#include "monitor/expert_terms.hpp"

namespace anyshmem::detail::experts {

/// A rank sends round n + 2 only after it has received round n. So whoever has received round n + 2
/// knows that all have finished with round n, and may send round n + 4 with no further word.
inline constexpr unsigned kSets = 4;
/// If each round is received before the next is sent, the same holds for n + 1 and n + 2.
inline constexpr unsigned kSetsOfWholeCalls = 2;

/// Rows in a buffer start at multiples of this.
inline constexpr unsigned kRowAlignment = 128;

/// Divides by a multiplication, since a short kernel pays for each instruction.
struct Divider {
  std::uint64_t reciprocal = 0;
  unsigned divisor = 0;

  Divider() = default;
  explicit Divider(unsigned by) : reciprocal((std::uint64_t{1} << 63) / by + 1), divisor(by) {}

  /// Exact while the divisor is below 2^31.
  [[nodiscard]] ANYSHMEM_INLINE unsigned quotient(unsigned n) const {
    return unsigned(((reciprocal >> 32) * n + ((reciprocal & 0xffffffff) * n >> 32)) >> 31);
  }
  [[nodiscard]] ANYSHMEM_INLINE unsigned remainder(unsigned n) const {
    return n - quotient(n) * divisor;
  }
};

/// What the ranks must agree on in a round.
struct Terms {
  std::uint32_t values[unsigned(Term::kCount)];

  ANYSHMEM_BOTH std::uint32_t& operator[](Term term) { return values[unsigned(term)]; }
  ANYSHMEM_BOTH std::uint32_t operator[](Term term) const { return values[unsigned(term)]; }
};

/// Nothing is read of a rank whose mask is not kNone.
enum class Mask : std::uint32_t {
  kNone,
  kOurs,    ///< We send it nothing, and do not wait for it.
  kTheirs,  ///< Its latest flag says that it has masked us.
};

/// A flag holds its round's epoch, a digest of the terms, and this bit if its sender has masked the
/// rank that gets it.
inline constexpr std::uint64_t kMasksYou = 1;

/// A rank, as this one sees it. Its pointers lead into set 0.
struct alignas(64) Peer {
  const std::byte* inbound;  ///< Where we read its parcel.
  Mask mask;
  int node;
  Target buffer;
  std::byte* outbound;  ///< Where our kernels store the tokens that it is to get.
  /// If a third rank holds its parcel for us, its flag in that rank, and otherwise null.
  const std::uint64_t* relayed_flag;
  int inbound_holder;
  int outbound_holder;
};

/// Another rank that holds our parcel: a rank to which we push, or our gateway to another node.
struct Holder {
  Target parcel;
  int rank;
};

/// How tokens and results pass between a rank and this one, if they are in different nodes.
struct Relay {
  static constexpr int kNear = -1;

  int gateway;      ///< Ours to that rank, or kNear.
  unsigned leader;  ///< The first of the ranks that have that gateway.
  bool is_client;   ///< We are that rank's gateway.
  /// Where our node's results for its tokens are gathered, in its gateway.
  std::byte* slots;
  const std::byte* reply_from;  ///< These two lead to the first set of replies.
  Target reply_to;

  [[nodiscard]] ANYSHMEM_INLINE bool is_far() const { return gateway != kNear; }
};

/// The start of a buffer.
struct Progress {
  std::uint32_t epoch;      ///< Of the next round.
  std::uint32_t finished;   ///< Counts the work-groups of the running kernel.
  std::uint32_t receivers;  ///< The same for those that receive beside the senders.
  std::uint32_t has_masked;
  std::uint32_t has_failed;  ///< From then on, sums are not numbers.
  std::uint64_t flags[2];    ///< Our own, of the two rounds that may be under way.
  Terms terms[kSets];        ///< A rank that disagrees reads them, to say in what.
};

enum class MaskReason : std::uint32_t { kNone, kSilent, kDead, kWentOn };

/// What the host and the kernels tell each other about a rank. It is in pinned memory.
struct RankStatus {
  std::uint32_t is_dead;  ///< From the host.
  MaskReason masked_for;  ///< From a kernel. The host prints and clears it.
};

struct Traffic {
  anyshmem_traffic of_dispatch;
  anyshmem_traffic of_combine;
};

struct Buffer {
  Progress* progress;
  Peer* peers;
  const Holder* holders;
  const Relay* relays;  ///< For each rank.
  std::byte* parcel;    ///< Our own, in set 0.
  std::uint64_t returns_at;
  std::uint64_t set_bytes;
  std::uint64_t replies_bytes;  ///< Of one set of them.
  unsigned sets;                ///< Of parcels and returns. Flags always have kSets.
  unsigned rank;
  unsigned size;
  unsigned n_holders;
  bool stores_to_holders;     ///< Some holder is mapped.
  bool uses_network;          ///< Some rank is not.
  bool shares_gateways;       ///< Otherwise each rank is a gateway to itself alone.
  std::uint64_t patience_ns;  ///< After which a silent rank is masked; 0 for never.
  RankStatus* statuses;
  Traffic* traffic;        ///< For each rank, or null.
  std::uint32_t* tallies;  ///< Zero between calls. The layout's work-groups add up in them.

  /// After the Progress, each rank has a flag in each set, the same for the head of its parcel
  /// or for its reply, and a pulse.
  static constexpr unsigned kWordsOfRank = 2 * kSets + 1;
  [[nodiscard]] ANYSHMEM_INLINE unsigned flag_at(std::uint32_t epoch, unsigned sender) const {
    return sizeof(Progress) + (epoch % kSets * size + sender) * 8;
  }
  [[nodiscard]] ANYSHMEM_INLINE unsigned head_flag_at(std::uint32_t epoch, unsigned sender) const {
    return flag_at(epoch, sender) + kSets * size * 8;
  }
  /// Heads are announced only within one node, and replies only between nodes.
  [[nodiscard]] ANYSHMEM_INLINE unsigned reply_flag_at(std::uint32_t epoch, unsigned sender) const {
    return head_flag_at(epoch, sender);
  }
  [[nodiscard]] ANYSHMEM_INLINE unsigned pulse_at(unsigned sender) const {
    return sizeof(Progress) + (2 * kSets * size + sender) * 8;
  }
  [[nodiscard]] ANYSHMEM_INLINE std::uint64_t set_at(std::uint32_t epoch) const {
    return (epoch & (sets - 1)) * set_bytes;
  }
  /// A reply leaves only after its receiver has sent that round, so half as many sets will do.
  [[nodiscard]] ANYSHMEM_INLINE std::uint64_t replies_at(std::uint32_t epoch) const {
    return (epoch & (sets / 2 - 1)) * replies_bytes;
  }
  [[nodiscard]] ANYSHMEM_INLINE std::byte* own(std::uint64_t offset) const {
    return reinterpret_cast<std::byte*>(progress) + offset;
  }
};

/// One choice of one token.
struct alignas(8) Route {
  static constexpr unsigned kPlaceBits = 20;
  static constexpr unsigned kNoExpert = 0xfff;
  static constexpr unsigned kWithheld = 0xffe;  ///< Its rank was masked.
  static_assert(ANYSHMEM_MAX_TOKENS <= 1 << kPlaceBits && ANYSHMEM_MAX_EXPERTS <= kWithheld);

  std::uint32_t code;
  float weight;

  [[nodiscard]] ANYSHMEM_INLINE unsigned expert() const { return code >> kPlaceBits; }
  /// How many of the source's earlier tokens go to the same expert, or with BY_RANK the same rank.
  [[nodiscard]] ANYSHMEM_INLINE unsigned place() const { return code & ((1U << kPlaceBits) - 1); }
  [[nodiscard]] ANYSHMEM_INLINE bool is_sent() const { return expert() < kWithheld; }
};

/// A parcel begins with the number of its source's tokens. Its counts follow at this offset.
inline constexpr unsigned kCountsAt = 16;

}  // namespace anyshmem::detail::experts
