// One collective on a team's channels, as the host describes it to the kernel.
#pragma once

#include "kernels/permit.hpp"
#include "team/channel_layout.hpp"

namespace anyshmem::detail {

inline std::size_t saturated_product(std::size_t a, std::size_t b) {
  return b != 0 && a > kAbsurdSize / b ? kAbsurdSize : a * b;
}

/// The further arguments of ChannelKind::kAlltoallRows.
struct RowCounts {
  const std::int64_t* source;
  std::int64_t* dest;
  std::size_t source_capacity;
  std::size_t dest_capacity;
  bool checks;
};

/// Those of ChannelKind::kReduceNorm.
struct Norm {
  std::byte* residual;
  const std::byte* weight;
  std::uint32_t row_bytes;
  float epsilon;
};

struct ChannelWork {
  ChannelOperation operation;
  std::byte* dest;
  const std::byte* source;
  std::size_t bytes;  ///< Of a member's part where there are parts, else of `dest`; or of a row.
  RowCounts counts{};
  Norm norm{};

  [[nodiscard]] std::size_t source_bytes(int members) const {
    return whole(operation.scatters() ? members : 1, counts.source_capacity);
  }
  [[nodiscard]] std::size_t dest_bytes(int members) const {
    return whole(operation.gathers() ? members : 1, counts.dest_capacity);
  }

 private:
  [[nodiscard]] std::size_t whole(std::size_t parts, std::size_t rows) const {
    return saturated_product(bytes, operation.kind == ChannelKind::kAlltoallRows ? rows : parts);
  }
};

/// How the work is done. Apart from `offers`, it is the same in every member.
struct ChannelPlan {
  unsigned groups;
  std::size_t share;  ///< What each channel takes of `bytes`.
  /// The data travels in the inbox, under the epoch, and needs no fence.
  bool flagged;
  /// Each member produces one slice of the result, and shares it in a second step.
  bool sliced;
  /// This member's arrays are symmetric. If all offer theirs, the stages are left out.
  bool offers;
  /// Offered arrays are then copied by their receivers, and otherwise by their senders.
  bool pulls;
  /// An offered all-reduce is not sliced, unless some member works in place.
  bool reads_whole;
  unsigned threads;
  int early;
};

struct ChannelCall : ChannelWork {
  ChannelPlan plan;
  Signature signature;
  Permit permit;
  ChannelLayout layout;
};

namespace kernels {

/// Each queues one kernel on a hipStream_t, and throws if it cannot.
void flagged_collective(const ChannelCall& call, void* stream);
void bulk_collective(const ChannelCall& call, void* stream);

}  // namespace kernels
}  // namespace anyshmem::detail
