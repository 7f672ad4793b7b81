// The results that a combine sends over the network. The proxy takes them from the exchange's own
// memory: its copies from the program's can be held up by a call of the program that waits for us.
#pragma once

#include "kernels/experts/flags.hpp"

namespace anyshmem::detail::experts {

ANYSHMEM_OUTLINE void complete_puts(const Round* round) {
  device::save_own_registers(&complete_puts);
  proxied_order({name_of(*round)}, Opcode::kQuiet);
}

/// A work-group's part of that memory, and its Steps. It is empty again once the last sender has
/// completed its puts.
class Outbox {
 public:
  /// In shared memory.
  struct Contents {
    const Target* owners[kBatchEntries];
    std::uint64_t offsets[kBatchEntries];
    unsigned taken;
    unsigned sent;
  };

  /// The work-group must synchronize before it takes a row.
  ANYSHMEM_DEVICE_INLINE Outbox(const Combine& call, Contents& contents)
      : call_(call), contents_(contents) {
    if (threadIdx.x == 0) contents.taken = contents.sent = 0;
  }

  /// Returns a row that will be put at that offset of a rank's buffer.
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::byte* take_row(const Target& owner,
                                                           std::uint64_t offset) const {
    const unsigned index = atomicAdd(&contents_.taken, 1U);
    contents_.owners[index] = &owner;
    contents_.offsets[index] = offset;
    return row(index);
  }

  ANYSHMEM_DEVICE_INLINE void await() const {}
  ANYSHMEM_DEVICE_INLINE void end_waiting() const {}

  /// Sends the batch's rows, and makes room for those of another batch.
  ANYSHMEM_DEVICE_INLINE void end_batch() const {
    if (!call_.buffer.uses_network) return;
    device::sync_group();
    const unsigned taken = contents_.taken;
    ANYSHMEM_NO_UNROLL
    for (unsigned i = contents_.sent + threadIdx.x; i < taken; i += blockDim.x) {
      put_by_proxy(&call_, contents_.owners[i], contents_.offsets[i], row(i),
                   call_.value_bytes + call_.sending.tail_words * sizeof(float));
    }
    __syncthreads();
    if (threadIdx.x != 0) return;
    const bool is_full = taken + call_.sending.batch_jobs > call_.sending.outbox_rows;
    if (is_full) complete_puts(&call_);
    contents_.taken = contents_.sent = is_full ? 0 : taken;
  }

 private:
  [[nodiscard]] ANYSHMEM_DEVICE_INLINE std::byte* row(unsigned index) const {
    return call_.outbox +
           std::uint64_t{blockIdx.x * call_.sending.outbox_rows + index} * call_.slot_bytes;
  }

  const Combine& call_;
  Contents& contents_;
};

}  // namespace anyshmem::detail::experts
