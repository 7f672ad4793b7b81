// The types of a reduction on channels, which a call names at run time, and their arithmetic.
#pragma once

#include <anyshmem/detail/coll/arithmetic.hpp>

#include "kernels/channel_call.hpp"

namespace anyshmem::detail::kernels {

/// Calls `visit(T{})` for the type in which a reduction's elements are combined.
template <class Visit>
ANYSHMEM_DEVICE_INLINE void with_element(ElementType type, Visit visit) {
  const auto among = [&](ElementType::Code code, auto... candidates) {
    ((type.is(code, sizeof candidates) ? visit(candidates) : void()), ...);
  };
  among(ElementType::kBfloat, Bfloat16{});
  among(ElementType::kFloat, Half{}, float{}, double{});
  among(ElementType::kInt, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  among(ElementType::kUnsigned, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

/// The same for the types that have loops of their own. Returns false for the others.
template <class Visit>
ANYSHMEM_INLINE bool with_usual_float(ElementType type, Visit visit) {
  if (type.is(ElementType::kBfloat, 2)) return visit(Bfloat16{}), true;
  if (type.is(ElementType::kFloat, 2)) return visit(Half{}), true;
  return type.is(ElementType::kFloat, 4) && (visit(float{}), true);
}

/// Turns a sum into the average of so many members. Floats are multiplied by the reciprocal.
struct Average {
  int members = 1;
  float reciprocal = 1;

  ANYSHMEM_INLINE static Average of(const ChannelCall& call) {
    return {call.operation.averages ? call.layout.size : 1, call.plan.scale};
  }
  template <class Total, unsigned kLanes>
  ANYSHMEM_INLINE void operator()(Total (&totals)[kLanes]) const {
    if (!std::is_same_v<Total, float> && members == 1) return;
    ANYSHMEM_UNROLL
    for (Total& total : totals) {
      total = Total(std::is_same_v<Total, float> ? total * Total(reciprocal) : total / members);
    }
  }
};

/// Combines 8 bytes of each of `count` members, in rank order.
template <class T>
ANYSHMEM_INLINE std::uint64_t combine_unit(const std::uint64_t* operands, unsigned stride,
                                           int count, Reduction op, Average average) {
  constexpr unsigned kLanes = 8 / sizeof(T);
  struct Lanes {
    T lanes[kLanes];
  };
  Accumulator<T> totals[kLanes];
  auto unit = bit_cast<Lanes>(*operands);
  ANYSHMEM_UNROLL
  for (unsigned i = 0; i < kLanes; ++i) totals[i] = widen(unit.lanes[i]);
  ANYSHMEM_NO_UNROLL
  for (int member = 1; member < count; ++member) {
    unit = bit_cast<Lanes>(*(operands += stride));
    with_operation<Accumulator<T>>(op, [&](auto operation) {
      ANYSHMEM_UNROLL
      for (unsigned i = 0; i < kLanes; ++i) totals[i] = operation(totals[i], widen(unit.lanes[i]));
    });
  }
  average(totals);
  return narrow_lanes<T, std::uint64_t>(totals);
}

}  // namespace anyshmem::detail::kernels
