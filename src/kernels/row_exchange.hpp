// The alltoallv whose counts only kernels read. The first round carries the counts beside the first
// stage of data, and tells every member how many more rounds the longest part needs.
#pragma once

#include "kernels/stages.hpp"

namespace anyshmem::detail::kernels {

/// One side of the exchange, in a work-group's shared memory.
struct RowParts {
  std::int64_t counts[kMaxChannelMembers];
  std::size_t starts[kMaxChannelMembers];
  bool is_valid;

  /// One thread lays the parts out. If they do not fit, it reports that and empties them.
  ANYSHMEM_DEVICE_INLINE void lay_out(const Channel& channel, std::size_t capacity, bool is_dest) {
    const int size = channel.call.layout.size;
    std::size_t used = 0;
    is_valid = true;
    for (int member = 0; member < size && is_valid; ++member) {
      starts[member] = used;
      is_valid = std::size_t(counts[member]) <= capacity - used;
      if (!is_valid && blockIdx.x == 0) {
        channel.report({Cause::kBadCount, std::uint64_t(channel.team.members()[member].record.pe),
                        std::uint64_t(counts[member]), capacity - used, is_dest});
      }
      used += counts[member];
    }
    for (int member = 0; member < size && !is_valid; ++member) counts[member] = 0;
  }
};

class RowExchange {
 public:
  ANYSHMEM_DEVICE_INLINE RowExchange(Stages& stages, RowParts& sent, RowParts& received)
      : stages_(stages), call_(stages.call), sent_(sent), received_(received) {}

  /// `longest` has room for a count of each member.
  ANYSHMEM_DEVICE_INLINE void run(std::int64_t* longest) {
    const RowCounts& counts = call_.counts;
    stages_.for_each_member([&](int member) { sent_.counts[member] = counts.source[member]; });
    Workgroup::sync();
    if (threadIdx.x == 0) sent_.lay_out(stages_, counts.source_capacity, false);
    Workgroup::sync();
    const std::uint64_t own_longest = largest(sent_.counts);
    send(0);
    const auto offer = [&](int member, unsigned k) {
      return k == 0 ? std::uint64_t(sent_.counts[member]) : own_longest;
    };
    const auto take = [&](int member, unsigned k, std::uint64_t rows) {
      (k == 0 ? received_.counts : longest)[member] = std::int64_t(rows);
      return true;
    };
    if (!stages_.open(true, offer, take)) return;

    if (blockIdx.x == 0) stages_.for_each_member([&](int member) { publish_count(member); });
    Workgroup::sync();
    if (threadIdx.x == 0) received_.lay_out(stages_, counts.dest_capacity, true);
    Workgroup::sync();
    const std::size_t most = shares_of(largest(longest)).each;
    ANYSHMEM_NO_UNROLL
    for (std::size_t done = 0;;) {
      receive(done);
      done += call_.layout.stage_bytes;
      if (done >= most) return;
      send(done);
      if (!stages_.round(true)) return;
    }
  }

 private:
  /// What this channel moves of a part in one round, in bytes of the array.
  struct Stretch {
    std::size_t at;
    std::size_t bytes;
  };

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::int64_t largest(const std::int64_t* counts) const {
    std::int64_t most = 0;
    for (int member = 0; member < call_.layout.size; ++member) {
      most = counts[member] > most ? counts[member] : most;
    }
    return most;
  }

  ANYSHMEM_DEVICE_INLINE void publish_count(int member) const {
    const std::int64_t count = received_.counts[member];
    std::int64_t& theirs = call_.counts.dest[member];
    if (!call_.counts.checks) {
      theirs = count;
    } else if (theirs != count) {
      stages_.report({Cause::kUnequalPair, std::uint64_t(stages_.team.members()[member].record.pe),
                      count * call_.bytes, theirs * call_.bytes});
    }
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Slices shares_of(std::int64_t rows) const {
    return Slices::cut(rows * call_.bytes, call_.plan.groups, kTileBytes);
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Stretch stretch(const RowParts& parts, int member,
                                                       std::size_t done) const {
    const Slices shares = shares_of(parts.counts[member]);
    const int channel = int(blockIdx.x);
    const std::size_t left = shares.bytes(channel) - smaller(shares.bytes(channel), done);
    return {parts.starts[member] * call_.bytes + shares.offset(channel) + done,
            smaller<std::size_t>(left, call_.layout.stage_bytes)};
  }

  ANYSHMEM_DEVICE_INLINE void send(std::size_t done) const {
    stages_.move_all(most_in_round(sent_), [&](int peer) {
      const Stretch part = stretch(sent_, peer, done);
      return stages_.outgoing(peer, call_.source + part.at, part.bytes);
    });
  }

  ANYSHMEM_DEVICE_INLINE void receive(std::size_t done) const {
    stages_.move_all(most_in_round(received_), [&](int member) {
      const Stretch part = stretch(received_, member, done);
      const std::byte* from = member != call_.layout.rank
                                  ? stages_.incoming(member)
                                  : call_.source + stretch(sent_, member, done).at;
      return Move{call_.dest + part.at, from, part.bytes};
    });
  }

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::size_t most_in_round(const RowParts& parts) const {
    return smaller<std::size_t>(shares_of(largest(parts.counts)).each, call_.layout.stage_bytes);
  }

  Stages& stages_;
  const ChannelCall& call_;
  RowParts& sent_;
  RowParts& received_;
};

}  // namespace anyshmem::detail::kernels
