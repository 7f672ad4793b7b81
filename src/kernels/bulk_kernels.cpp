// Large collectives, and all across nodes. In the first round the members tell each other where
// their arrays lie. If all are symmetric, the data moves straight between them, and otherwise
// through the stages.
#include "kernels/rms_norm.hpp"
#include "kernels/row_exchange.hpp"

namespace anyshmem::detail::kernels {
namespace {

constexpr unsigned kBulkThreads = 512;
#define ANYSHMEM_BULK_KERNEL __global__ __launch_bounds__(kBulkThreads, 1) void

/// In place of an array's offset in the window.
constexpr std::uint64_t kNotOffered = ~std::uint64_t{0};

/// What a work-group keeps in its shared memory: how far each member's array, or its stage, lies
/// from our own array.
struct Distances {
  std::int64_t source[kMaxChannelMembers];
  std::int64_t dest[kMaxChannelMembers];
};

ANYSHMEM_DEVICE __attribute__((noinline)) void combine_any(ElementType type, Arrays out,
                                                           int first_out, Arrays in,
                                                           std::size_t bytes, Reduction op,
                                                           Average average) {
  if (!device::kIsGpu && threadIdx.x != 0) return;  // As in combine().
  const Participant thread{threadIdx.x, device::kIsGpu ? blockDim.x : 1};
  with_element(type, [&](auto element) {
    using T = decltype(element);
    // Each lane of a short integer takes a register, which leaves room for few loads.
    constexpr int kSlots = std::is_integral_v<T> && sizeof(T) < 4 ? 2 : 8;
    combine_at_once<T, kSlots>(thread, out, first_out, in, bytes, op, average);
  });
}

template <bool kReduces>
class Bulk {
 public:
  ANYSHMEM_DEVICE_INLINE Bulk(Stages& stages, Distances& distances)
      : stages_(stages), call_(stages.call), distances_(distances) {}

  /// Returns whether the call is complete.
  ANYSHMEM_DEVICE_INLINE bool run() {
    // A member that offers nothing knows that the stages will be used, and fills the first at once.
    const bool offers = call_.plan.offers;
    if (!offers) send(0);
    bool all_offer = true;
    bool any_offers = false;
    bool in_place = false;
    const auto take = [&](int member, Offers theirs) {
      const bool has_offered = theirs.words[0] != kNotOffered;
      all_offer &= has_offered;
      any_offers |= has_offered;
      in_place |= theirs.words[0] == theirs.words[1];
      const std::int64_t apart = stages_.team.members()[member].peer_offset;
      distances_.source[member] = std::int64_t(theirs.words[0] - offset_of(call_.source) + apart);
      distances_.dest[member] = std::int64_t(theirs.words[1] - offset_of(call_.dest) + apart);
    };
    const Offers ours{{offers ? offset_of(call_.source) : kNotOffered, offset_of(call_.dest)}};
    if (!stages_.round(
            !offers, [&](int /*peer*/) { return ours; }, take)) {
      return false;
    }
    if (offers && __syncthreads_and(all_offer) != 0) return directly(in_place);
    if (offers || __syncthreads_or(any_offers) != 0) {
      send(0);
      if (!stages_.round(true)) return false;
    }
    return by_stages();
  }

 private:
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int rank() const { return call_.layout.rank; }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE int size() const { return call_.layout.size; }
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::uint64_t offset_of(const std::byte* array) const {
    return address_of(array) - address_of(call_.layout.window);
  }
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

  /// Reduces the operands that lie at the distances from `source`.
  ANYSHMEM_DEVICE_INLINE void combine(std::byte* dest, bool to_all, const std::byte* source,
                                      std::size_t bytes) const {
    const Arrays out =
        to_all ? Arrays{distances_.dest, address_of(dest), 0, size()} : Arrays::only(dest);
    combine_any(call_.operation.type, out, to_all ? rank() + 1 : 0,
                {distances_.source, address_of(source), 0, size()}, bytes, call_.operation.op,
                Average::of(call_));
  }

  /// The last round keeps each member until the others have left its arrays. It needs a fence only
  /// after stores to them: a load has been performed once its value has been stored.
  ANYSHMEM_DEVICE_INLINE bool directly(bool in_place) {
    const std::size_t length = stages_.length();
    bool stores_to_peers = !call_.plan.pulls;
    if constexpr (kReduces) {
      stores_to_peers = !call_.operation.scatters() &&
                        (!call_.plan.reads_whole || __syncthreads_or(in_place) != 0);
      const Slices slices = Slices::cut(length, size(), kSliceInNode);
      const std::size_t at = stores_to_peers ? slices.offset(rank()) : 0;
      combine(dest_for(rank()) + at, stores_to_peers, source_for(rank()) + at,
              stores_to_peers ? slices.bytes(rank()) : length);
    } else {
      const auto move_for = [&](int member) {
        if (stores_to_peers) {
          return Move::mapped(dest_for(rank()) + distances_.dest[member], source_for(member),
                              length);
        }
        return Move::mapped(dest_for(member), source_for(rank()) + distances_.source[member],
                            length);
      };
      stages_.move_all(length, move_for, only_sender());
    }
    return stages_.round(stores_to_peers);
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
      return Move{stages_.outgoing(peer), source_for(peer) + step.offset_of(peer),
                  peer != rank() ? step.bytes_of(peer) : 0};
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
      for (int member = threadIdx.x; member < size(); member += blockDim.x) {
        const std::uintptr_t theirs = address_of(stages_.outgoing(member).direct) + half();
        const bool is_own = member == rank();
        distances_.source[member] =
            is_own ? 0 : std::int64_t(address_of(stages_.incoming(member)) - address_of(source));
        distances_.dest[member] = is_own ? 0 : std::int64_t(theirs - address_of(dest));
      }
      Workgroup::sync();
      combine(dest, shares_at_once, source, bytes);
    } else {
      const auto move_for = [&](int member) {
        return Move::mapped(dest_for(member) + at,
                            member == rank() ? source : stages_.incoming(member), bytes);
      };
      stages_.move_all(bytes, move_for, only_sender());
    }
    if (!call_.plan.sliced || shares_at_once) return;
    Workgroup::sync();
    stages_.move_all(bytes, [&](int peer) {
      const bool wants = peer != rank() && peer != only_sender();
      return Move{stages_.outgoing(peer) + half(), dest, wants ? bytes : 0};
    });
  }

  /// Takes in the other members' slices. A broadcast's root has them all in its source.
  ANYSHMEM_DEVICE_INLINE void gather(const Step& step) const {
    stages_.move_all(step.most(), [&](int peer) {
      const std::size_t at = step.offset_of(peer);
      const std::byte* from =
          rank() == only_sender() ? source_for(peer) + at : stages_.incoming(peer) + half();
      return Move::mapped(dest_for(peer) + at, from, peer != rank() ? step.bytes_of(peer) : 0);
    });
  }

  /// The operands of one step travel in the same round as the results of the step before.
  ANYSHMEM_DEVICE_INLINE bool by_stages() {
    const std::size_t length = stages_.length();
    const bool sliced = call_.plan.sliced;
    ANYSHMEM_NO_UNROLL
    for (std::size_t at = 0;; at += step_bytes()) {
      if (at < length) produce(step_at(at));
      if (sliced && at != 0) gather(step_at(at - step_bytes()));
      if (at + (sliced ? 0 : step_bytes()) >= length) return true;
      send(at + step_bytes());
      if (!stages_.round(true)) return false;
    }
  }

  Stages& stages_;
  const ChannelCall& call_;
  Distances& distances_;
};

ANYSHMEM_BULK_KERNEL bulk_copy_kernel(const ChannelCall call) {
  __shared__ Distances distances;
  Stages::run(call, [&](Stages& stages) { Bulk<false>(stages, distances).run(); });
}

ANYSHMEM_BULK_KERNEL bulk_reduce_kernel(const ChannelCall call) {
  __shared__ Distances distances;
  Stages::run(call, [&](Stages& stages) {
    if (!Bulk<true>(stages, distances).run()) return;
    Workgroup::sync();
    normalize_share(stages);
  });
}

ANYSHMEM_BULK_KERNEL rows_kernel(const ChannelCall call) {
  __shared__ RowParts sent;
  __shared__ RowParts received;
  __shared__ std::int64_t longest[kMaxChannelMembers];
  Stages::run(call, [&](Stages& stages) { RowExchange(stages, sent, received).run(longest); });
}

}  // namespace

void bulk_collective(const ChannelCall& call, void* stream) {
  auto* kernel = call.operation.kind == ChannelKind::kAlltoallRows ? rows_kernel
                 : call.operation.reduces()                        ? bulk_reduce_kernel
                                                                   : bulk_copy_kernel;
  launch(kernel, {call.plan.groups, call.plan.threads, call.plan.early > 0}, stream, call);
}

}  // namespace anyshmem::detail::kernels
