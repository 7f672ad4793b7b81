#include "api/openshmem/lock.hpp"

#include "api/openshmem/group.hpp"
#include "api/openshmem/handles.hpp"
#include "api/openshmem/statics.hpp"

namespace anyshmem::detail::openshmem {

Lock::Lock(Call call, long* symmetric)
    : call_(call), tail_(reinterpret_cast<std::uint32_t*>(in_heap(symmetric))), place_(tail_ + 1) {
  static_assert(sizeof(long) == 2 * sizeof(std::uint32_t));
  in_job(call, [&] {
    check_word(call, tail_, sizeof(long));
    check_heap(call, tail_, sizeof(long));
    me_ = state().my_pe;
    // Spreads an array of locks over the PEs.
    home_ = static_cast<int>((address_of(tail_) - address_of(state().job->window)) / sizeof(long) %
                             state().n_pes);
  });
}

std::uint32_t Lock::apply(AtomicOp op, std::uint32_t* word, int pe, std::uint32_t operand,
                          std::uint32_t expected) const {
  return static_cast<std::uint32_t>(
      atomic(Library{}, call_, word, {op, 4, true, operand, expected}, pe));
}

bool Lock::claim_place() const { return apply(AtomicOp::kCompareSwap, place_, me_, kQueued) == 0; }

template <class Ready>
std::uint32_t Lock::await_place(int behind, Ready ready) const {
  std::uint32_t seen = 0;
  in_job(call_, [&] {
    const TraceScope traced(kGroup, call_, Activity::kWait);
    spin(
        call_, [&] { return ready(seen = GroupAccess<HostThread>::load_acquire(place_)); },
        [&] {
          return ErrorRecord{Cause::kLockStalled, address_of(tail_),
                             static_cast<std::uint64_t>(behind)};
        });
  });
  return seen;
}

void Lock::acquire() const {
  if (me_ < 0) return;
  while (!claim_place()) {
    if (await_place(me_, [](std::uint32_t place) { return place == 0; }) != 0) return;
  }
  const int ahead = static_cast<int>(apply(AtomicOp::kSwap, tail_, home_, me_ + 1)) - 1;
  if (ahead < 0) {
    apply(AtomicOp::kOr, place_, me_, kGranted);
    return;
  }
  apply(AtomicOp::kOr, place_, ahead, me_ + 1);
  await_place(ahead, [](std::uint32_t place) { return place >= kHeld; });
}

bool Lock::try_acquire() const {
  if (me_ < 0 || !claim_place()) return false;
  const bool won = apply(AtomicOp::kCompareSwap, tail_, home_, me_ + 1) == 0;
  apply(AtomicOp::kXor, place_, me_, won ? kGranted : kQueued);
  return won;
}

void Lock::release() const {
  if (me_ < 0) return;
  quiet(Library{}, call_);
  std::uint32_t place = apply(AtomicOp::kFetch, place_, me_, 0);
  if (place < kHeld) return fail(call_, {Cause::kLockNotHeld, address_of(tail_)});
  const std::uint32_t link = me_ + 1;
  if (place == kHeld && apply(AtomicOp::kCompareSwap, tail_, home_, 0, link) != link) {
    // Somebody has joined the queue, and is about to tell us.
    place = await_place(-1, [](std::uint32_t seen) { return seen != kHeld; });
  }
  apply(AtomicOp::kSwap, place_, me_, 0);
  if (place > kHeld) apply(AtomicOp::kOr, place_, static_cast<int>(place - kHeld) - 1, kGranted);
}

}  // namespace anyshmem::detail::openshmem
