// A collective whose data passes through the stages. It works on any arrays, and on any paths.
#pragma once

#include "kernels/tiles.hpp"

namespace anyshmem::detail::kernels {

/// A member whose arrays are not symmetric says this in place of their offsets in the window.
inline constexpr std::uint64_t kNotOffered = ~std::uint64_t{0};

template <class Loop>
ANYSHMEM_DEVICE __attribute__((noinline)) void sum_in_group(const Operands arrays,
                                                            Average average) {
  sum_tiles<typename Loop::T, Loop::kMembers>(arrays, Turns::in_group(), average);
}

/// Any reduction of any arrays.
ANYSHMEM_DEVICE __attribute__((noinline)) inline void combine_anyhow(const Operands arrays,
                                                                     ElementType type, Reduction op,
                                                                     Average average) {
  device::save_own_registers(&combine_anyhow);
  if (!device::kIsGpu && threadIdx.x != 0) return;  // As in combine().
  const Participant thread{threadIdx.x, device::kIsGpu ? blockDim.x : 1};
  const MemberTable& table = member_table();
  const Arrays in{table.sources, address_of(arrays.source), 0, arrays.members};
  const Arrays out = arrays.to_all ? Arrays{table.dests, address_of(arrays.dest), 0, arrays.members}
                                   : Arrays::only(arrays.dest);
  with_element(type, [&](auto element) {
    // With few loads in flight, the code for twelve types stays small.
    combine_at_once<decltype(element), 2>(thread, out, arrays.to_all ? arrays.rank + 1 : 0, in,
                                          arrays.bytes, op, average);
  });
}

/// The stages are aligned, so only this member's own arrays decide whether it can take vectors.
ANYSHMEM_DEVICE_INLINE void combine_members(const ChannelCall& call, Operands arrays) {
  const Average average = Average::of(call);
  Operands whole = arrays;
  whole.bytes -= whole.bytes % sizeof(Vector);
  if ((address_of(arrays.dest) | address_of(arrays.source)) % sizeof(Vector) == 0 &&
      with_sum(call, [&](auto loop) { sum_in_group<decltype(loop)>(whole, average); })) {
    arrays.dest += whole.bytes;
    arrays.source += whole.bytes;
    arrays.bytes -= whole.bytes;
  }
  if (arrays.bytes != 0) combine_anyhow(arrays, call.operation.type, call.operation.op, average);
}

template <bool kReduces>
class Staged {
 public:
  ANYSHMEM_DEVICE_INLINE explicit Staged(Stages& stages) : stages_(stages), call_(stages.call) {}

  /// The first stage travels with the first round. If some member has offered its arrays instead,
  /// all send that stage anew. For such a member, the first round `is_over` already.
  ANYSHMEM_DEVICE_INLINE void run(bool is_over) {
    bool none_offers = false;
    if (!is_over) {
      send(0);
      none_offers = stages_.open(
          true, [](int /*member*/, unsigned /*k*/) { return kNotOffered; },
          [](int /*member*/, unsigned /*k*/, std::uint64_t theirs) {
            return theirs == kNotOffered;
          });
    }
    if (!none_offers) {
      if (Stages::has_failed()) return;
      send(0);
      if (!stages_.round(true)) return;
    }
    by_stages();
  }

 private:
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int rank() const { return call_.layout.rank; }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int size() const { return call_.layout.size; }
  /// The root of a broadcast, or -1.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int only_sender() const {
    return !kReduces && call_.operation.kind == ChannelKind::kBroadcast ? call_.operation.root : -1;
  }

  /// This channel's share of what goes to a member, and of what comes from one.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE const std::byte* source_for(int member) const {
    return call_.source + stages_.begin() + (call_.operation.scatters() ? member * call_.bytes : 0);
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::byte* dest_for(int member) const {
    return call_.dest + stages_.begin() + (call_.operation.gathers() ? member * call_.bytes : 0);
  }

  /// A sliced call sends operands in the first half of a stage, and results in the second.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned half() const {
    return call_.layout.stage_bytes / 2;
  }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::size_t step_bytes() const {
    return call_.plan.sliced ? std::size_t{half()} * size() : call_.layout.stage_bytes;
  }

  /// The bytes of the channel's share that belong to one step, and to each member within it.
  struct Step {
    std::size_t at;
    unsigned bytes;
    unsigned slice;  ///< 0 unless the call is sliced.

    [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned most() const {
      return slice != 0 ? slice : bytes;
    }
    [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::size_t offset_of(int member) const {
      return at + member * slice;
    }
    [[nodiscard]] ANYSHMEM_DEVICE_INLINE unsigned bytes_of(int member) const {
      return smaller(most(), bytes - smaller(bytes, member * slice));
    }
  };

  [[nodiscard]] ANYSHMEM_DEVICE_INLINE Step step_at(std::size_t at) const {
    const std::size_t length = stages_.length();
    const auto bytes = unsigned(smaller(step_bytes(), length - smaller(length, at)));
    const unsigned lines = (bytes + kSliceInNode * size() - 1) / unsigned(kSliceInNode * size());
    return {at, bytes, call_.plan.sliced ? lines * unsigned{kSliceInNode} : 0};
  }

  ANYSHMEM_DEVICE_INLINE void send(std::size_t at) const {
    if (only_sender() >= 0 && only_sender() != rank()) return;
    const Step step = step_at(at);
    stages_.move_all(step.most(), [&](int peer) {
      return stages_.outgoing(peer, source_for(peer) + step.offset_of(peer), step.bytes_of(peer));
    });
  }

  /// Makes what this member can of a step's operands, and passes its slice on if there are slices.
  ANYSHMEM_DEVICE_INLINE void produce(const Step& step) const {
    const std::byte* source = source_for(rank()) + step.offset_of(rank());
    const std::size_t at = step.offset_of(rank());
    const unsigned bytes = step.bytes_of(rank());
    std::byte* dest = dest_for(rank()) + at;
    const bool shares_at_once = kReduces && call_.plan.sliced && call_.layout.one_node;
    if constexpr (kReduces) {
      stages_.for_each_member([&](int member) {
        const std::byte* result = stages_.outgoing(member, nullptr, 0, half()).to;
        const auto distance = [&](const std::byte* theirs, const std::byte* ours) {
          return member == rank() ? 0 : std::int64_t(address_of(theirs) - address_of(ours));
        };
        member_table().sources[member] = distance(stages_.incoming(member), source);
        member_table().dests[member] = distance(result, dest);
      });
      Workgroup::sync();
      combine_members(call_, {dest, source, bytes, size(), rank(), shares_at_once});
    } else {
      const auto move_for = [&](int member) {
        return Move{dest_for(member) + at, member == rank() ? source : stages_.incoming(member),
                    bytes};
      };
      stages_.move_all(bytes, move_for, only_sender());
    }
    if (!call_.plan.sliced || shares_at_once) return;
    Workgroup::sync();
    stages_.move_all(bytes, [&](int peer) {
      return stages_.outgoing(peer, dest, peer != only_sender() ? bytes : 0, half());
    });
  }

  /// Takes in the other members' slices. A broadcast's root has them all in its source.
  ANYSHMEM_DEVICE_INLINE void gather(const Step& step) const {
    stages_.move_all(step.most(), [&](int peer) {
      const std::size_t at = step.offset_of(peer);
      const std::byte* from =
          rank() == only_sender() ? source_for(peer) + at : stages_.incoming(peer) + half();
      return Move{dest_for(peer) + at, from, peer != rank() ? step.bytes_of(peer) : 0};
    });
  }

  /// The operands of one step travel in the same round as the results of the step before.
  ANYSHMEM_DEVICE_INLINE void by_stages() {
    const std::size_t length = stages_.length();
    const bool sliced = call_.plan.sliced;
    ANYSHMEM_NO_UNROLL
    for (std::size_t at = 0;; at += step_bytes()) {
      if (at < length) produce(step_at(at));
      if (sliced && at != 0) gather(step_at(at - step_bytes()));
      if (at + (sliced ? 0 : step_bytes()) >= length) break;
      send(at + step_bytes());
      if (!stages_.round(true)) return;
    }
    Workgroup::sync();
  }

  Stages& stages_;
  const ChannelCall& call_;
};

}  // namespace anyshmem::detail::kernels
