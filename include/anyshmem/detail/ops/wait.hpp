// Waiting for, and testing, values in this PE's symmetric memory.
#pragma once

#include <anyshmem/detail/base/spin.hpp>

namespace anyshmem::detail {

template <class T>
ANYSHMEM_INLINE bool compare(T seen, int comparison, T wanted) {
  switch (comparison) {
    case kEqual: return seen == wanted;
    case kNotEqual: return seen != wanted;
    case kGreater: return seen > wanted;
    case kGreaterEqual: return seen >= wanted;
    case kLess: return seen < wanted;
    default: return seen <= wanted;
  }
}

template <class G, class T>
ANYSHMEM_INLINE T acquire_as(G /*group*/, const T* variable) {
  return bit_cast<T>(GroupAccess<G>::load_acquire(reinterpret_cast<const Bits<T>*>(variable)));
}

template <class T>
ANYSHMEM_INLINE ErrorRecord stalled_on(const T* variable, int comparison, T wanted, T seen,
                                       Cause cause = Cause::kWaitStalled) {
  constexpr Number kNumber = std::is_floating_point_v<T> ? Number::kFloat
                             : std::is_signed_v<T>       ? Number::kSigned
                                                         : Number::kUnsigned;
  return {cause, address_of(variable), bit_cast<Bits<T>>(wanted), bit_cast<Bits<T>>(seen),
          unsigned(comparison) | sizeof(T) << 8 | unsigned(kNumber) << 16};
}

template <class G, class T>
ANYSHMEM_INLINE bool check_wait(G group, Call call, const T* variables, std::size_t count,
                                int comparison) {
  return check_context(group, call) &&
         require(call, comparison >= kEqual && comparison <= kLessEqual,
                 {Cause::kBadComparison, std::uint64_t(std::int64_t{comparison})}) &&
         check_word(call, variables, sizeof(T)) &&
         check_heap(call, variables, bytes_of(count, sizeof(T)));
}

/// Returns the value that satisfied the comparison.
template <class G, class T>
ANYSHMEM_INLINE T wait_until(G group, Call call, const T* variable, int comparison, T wanted) {
  T seen{};
  if (!check_wait(group, call, variable, 1, comparison)) return seen;
  const TraceScope traced(group, call, Activity::kWait, sizeof(T));
  spin(
      call, [&] { return compare(seen = acquire_as(group, variable), comparison, wanted); },
      [&] { return stalled_on(variable, comparison, wanted, seen); });
  return seen;
}

template <class G, class T>
ANYSHMEM_INLINE int test(G group, Call call, const T* variable, int comparison, T wanted) {
  if (!check_wait(group, call, variable, 1, comparison)) return 0;
  const TraceScope traced(group, call, Activity::kTest);
  const T seen = acquire_as(group, variable);
  const bool holds = compare(seen, comparison, wanted);
  progress(job_of(call), call.name, !holds,
           [&] { return stalled_on(variable, comparison, wanted, seen, Cause::kPollStalled); });
  return holds ? 1 : 0;
}

template <class G>
ANYSHMEM_INLINE std::uint64_t signal_fetch(G group, Call call, const std::uint64_t* signal) {
  if (!enter(group, call, address_of(signal)) || !check_wait(group, call, signal, 1, kEqual)) {
    return 0;
  }
  const TraceScope traced(group, call, Activity::kTest);
  std::uint64_t seen = 0;
  if (group.rank() == 0) {
    seen = GroupAccess<G>::load_acquire(signal);
    progress(job_of(call), call.name, true, [&] {
      return stalled_on(signal, kAnyChange, std::uint64_t{0}, seen, Cause::kPollStalled);
    });
  }
  group.sync();  // Extends the acquire to the whole group.
  return group.broadcast(seen);
}

/// Returns, for kAll, whether all hold; for kAny, an index or kNoIndex; for kSome, how many hold.
template <class G, class T>
ANYSHMEM_INLINE std::size_t await(G group, Call call, WaitMode mode, Quorum quorum,
                                  const Condition<T>& condition) {
  const std::size_t count = condition.count;
  const std::size_t nothing = quorum == Quorum::kAny ? kNoIndex : 0;
  if (!check_wait(group, call, condition.variables, count, condition.comparison) ||
      (condition.is_vector && !check_not_null(call, condition.values, count * sizeof(T))) ||
      (quorum == Quorum::kSome &&
       !check_not_null(call, condition.indices, count * sizeof(std::size_t)))) {
    return nothing;
  }
  const bool waits = mode == WaitMode::kWait;
  const TraceScope traced(group, call, waits ? Activity::kWait : Activity::kTest,
                          waits ? count * sizeof(T) : 0);

  const auto wanted = [&](std::size_t i) {
    return condition.values != nullptr ? condition.values[i] : condition.value;
  };
  // kAny starts at a random index, so that none is starved. kAll goes on from the first variable
  // that did not hold, and does not read the earlier ones again.
  std::size_t start = quorum == Quorum::kAny && count > 1
                          ? std::size_t(device::cycles() * 0x9e3779b97f4a7c15 >> 32) % count
                          : 0;
  std::size_t result = nothing;
  std::size_t pending = kNoIndex;  // The first variable that does not hold, and its value.
  T held{};
  const auto settled = [&] {
    pending = kNoIndex;
    for (std::size_t step = quorum == Quorum::kAll ? start : 0; step < count; ++step) {
      const std::size_t i = quorum == Quorum::kAny && start + step >= count ? start + step - count
                            : quorum == Quorum::kAny                        ? start + step
                                                                            : step;
      if (condition.left_out != nullptr && condition.left_out[i] != 0) continue;
      const T seen = acquire_as(group, condition.variables + i);
      if (!compare(seen, condition.comparison, wanted(i))) {
        if (i < pending) held = seen;
        pending = smaller(pending, i);
        if (quorum != Quorum::kAll) continue;
        start = i;
        return false;
      }
      if (quorum == Quorum::kSome) condition.indices[result++] = i;
      if (quorum == Quorum::kAny) {
        result = i;
        return true;
      }
    }
    if (quorum == Quorum::kAll) result = 1;
    return result != nothing || pending == kNoIndex;
  };

  if (waits) {
    spin(call, settled, [&] {
      return stalled_on(condition.variables + pending, condition.comparison, wanted(pending), held);
    });
  } else {
    const bool in_vain = !settled();
    progress(job_of(call), call.name, in_vain, [&] {
      return in_vain ? stalled_on(condition.variables + pending, condition.comparison,
                                  wanted(pending), held, Cause::kPollStalled)
                     : ErrorRecord{Cause::kPollStalled};
    });
  }
  return result;
}

}  // namespace anyshmem::detail
