// What the kernels of an exchange tell the host and the other ranks, by either path.
#pragma once

#include <anyshmem/detail/path/choice.hpp>

#include "backend/launch.hpp"
#include "kernels/experts/calls.hpp"
#include "kernels/permit_checks.hpp"

namespace anyshmem::detail::experts {

ANYSHMEM_INLINE const char* name_of(const Round& round) {
  const auto call = ExpertCall(round.terms[Term::kCall]);
  return call == ExpertCall::kCombine ? "combine" : "dispatch";
}

ANYSHMEM_OUTLINE void report_for(Progress* progress, const char* call, Cause cause, std::uint64_t a,
                                 std::uint64_t b, std::uint64_t c, std::uint64_t d) {
  device::save_own_registers(&report_for);
  device::store_relaxed(&progress->has_failed, 1U);
  report_in_job(*state().job, call, {cause, a, b, c, d});
}

/// Fails the job.
ANYSHMEM_INLINE void report(const Buffer& buffer, const char* call, Cause cause, std::uint64_t a,
                            std::uint64_t b, std::uint64_t c, std::uint64_t d) {
  report_for(buffer.progress, call, cause, a, b, c, d);
}

ANYSHMEM_INLINE void report_missing_row(const Round& round, std::uint64_t row,
                                        std::uint64_t capacity) {
  report(round.buffer, name_of(round), Cause::kTooManyRows, round.buffer.rank, ~std::uint64_t{0},
         row + 1, capacity);
}

/// Returns false if a graph has outlived the exchange.
ANYSHMEM_DEVICE_INLINE bool enter(const Permit& permit) {
  const bool exists = kernels::holds(permit);
  kernels::await_predecessor();
  return exists;
}

ANYSHMEM_INLINE std::uint32_t epoch_of(std::uint64_t flag) { return std::uint32_t(flag >> 32); }
ANYSHMEM_INLINE const std::uint64_t* word_at(const Buffer& buffer, unsigned offset) {
  return reinterpret_cast<const std::uint64_t*>(buffer.own(offset));
}

ANYSHMEM_INLINE void add_traffic(std::uint64_t& counter, std::uint64_t bytes) {
  device::atomic(AtomicOp::kAdd, &counter, bytes);
}

/// The word takes effect after what the proxy was given for that rank before.
ANYSHMEM_OUTLINE void send_by_proxy(const Round* round, unsigned rank, unsigned offset,
                                    std::uint64_t word) {
  device::save_own_registers(&send_by_proxy);
  proxied_atomic({name_of(*round)}, round->buffer.peers[rank].buffer + offset,
                 {AtomicOp::kSet, 8, false, word, 0}, true);
}

ANYSHMEM_OUTLINE void put_by_proxy(const Round* round, const Target* to, std::uint64_t offset,
                                   const void* from, std::uint64_t bytes) {
  device::save_own_registers(&put_by_proxy);
  const Target at = *to + offset;
  device::fence(false);  // The proxy may read what this thread has acquired.
  submit({name_of(*round)},
         {Opcode::kPut, {}, 0, false, false, at.pe, at.offset, address_of(from), bytes});
}

ANYSHMEM_INLINE void send_word(const Round& round, unsigned rank, std::byte* mapped,
                               unsigned offset, std::uint64_t word) {
  if (mapped == nullptr) return send_by_proxy(&round, rank, offset, word);
  device::store_relaxed(reinterpret_cast<std::uint64_t*>(mapped + offset), word);
}

}  // namespace anyshmem::detail::experts
