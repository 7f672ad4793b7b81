// The calls that host threads and kernels make: each is one line that forwards to the waist.
#pragma once

#include <anyshmem/detail/typed/values.hpp>
#include <rocshmem/define.hpp>

namespace anyshmem::detail {

// The typed layer: it turns elements into bytes. T is explicit, which is also what puts off all
// work on a name until a program uses it.

template <class T>
ANYSHMEM_INLINE std::size_t bytes_in(std::size_t count) {
  return bytes_of(count, sizeof(std::conditional_t<std::is_void_v<T>, char, Element<T>>));
}

}  // namespace anyshmem::detail

// clang-format off
/// Applies X(side, suffix, group, ...) to the three kinds of caller.
#define ANYSHMEM_SCOPES(X, ...) X(ANYSHMEM_INLINE, , detail::Caller, __VA_ARGS__) \
  X(ANYSHMEM_DEVICE_INLINE, _wave, detail::Wave, __VA_ARGS__) \
  X(ANYSHMEM_DEVICE_INLINE, _wg, detail::Workgroup, __VA_ARGS__)

#define ANYSHMEM_TRANSFER(side, s, G, P, type, put_name, get_name, nbi, completion) \
  ANYSHMEM_TEMPLATES(P, side void, put_name##nbi##s, \
      (type* dest, const type* source, std::size_t nelems, int pe), \
      detail::put(G{}, call, dest, source, detail::bytes_in<T>(nelems), pe, completion)) \
  ANYSHMEM_TEMPLATES(P, side void, get_name##nbi##s, \
      (type* dest, const type* source, std::size_t nelems, int pe), \
      detail::get(G{}, call, dest, source, detail::bytes_in<T>(nelems), pe, completion)) \
  ANYSHMEM_TEMPLATES(P, side void, put_name##_signal##nbi##s, \
      (type* dest, const type* source, std::size_t nelems, std::uint64_t* sig_addr, \
       std::uint64_t signal, int sig_op, int pe), \
      detail::put_signal(G{}, call, dest, source, detail::bytes_in<T>(nelems), \
                         {sig_addr, signal, sig_op}, pe, completion))
#define ANYSHMEM_TRANSFERS(P, type, put_name, get_name) \
  ANYSHMEM_SCOPES(ANYSHMEM_TRANSFER, P, type, put_name, get_name, , detail::Completion::kBlocking) \
  ANYSHMEM_SCOPES(ANYSHMEM_TRANSFER, P, type, put_name, get_name, _nbi, detail::Completion::kAtQuiet)
#define ANYSHMEM_RMA(P, type, n) ANYSHMEM_TRANSFERS(P, type, n##put, n##get) \
  ANYSHMEM_TEMPLATES(P, ANYSHMEM_INLINE void, n##p, \
      (type* dest, detail::Value<type> value, int pe), detail::put_value<T>(call, dest, value, pe)) \
  ANYSHMEM_TEMPLATES(P, ANYSHMEM_INLINE type, n##g, (const type* source, int pe), \
      detail::get_value<T>(call, source, pe))

#define ANYSHMEM_ATOMIC(P, result, name, op, parameters, ...) \
  ANYSHMEM_TEMPLATES(P, ANYSHMEM_INLINE result, name, parameters, \
      detail::atomic_on<T, detail::AtomicOp::op, result>(call, dest, __VA_ARGS__))
#define ANYSHMEM_UPDATE(P, type, result, name, op) \
  ANYSHMEM_ATOMIC(P, result, name, op, (type* dest, detail::Value<type> value, int pe), pe, value)
#define ANYSHMEM_EXTENDED_ATOMICS(P, type, n) \
  ANYSHMEM_ATOMIC(P, type, n##atomic_fetch, kFetch, (const type* dest, int pe), pe) \
  ANYSHMEM_UPDATE(P, type, void, n##atomic_set, kSet) \
  ANYSHMEM_UPDATE(P, type, type, n##atomic_swap, kSwap)
#define ANYSHMEM_STANDARD_ATOMICS(P, type, n) \
  ANYSHMEM_UPDATE(P, type, void, n##atomic_add, kAdd) \
  ANYSHMEM_UPDATE(P, type, type, n##atomic_fetch_add, kAdd) \
  ANYSHMEM_ATOMIC(P, void, n##atomic_inc, kAdd, (type* dest, int pe), pe, 1) \
  ANYSHMEM_ATOMIC(P, type, n##atomic_fetch_inc, kAdd, (type* dest, int pe), pe, 1) \
  ANYSHMEM_ATOMIC(P, type, n##atomic_compare_swap, kCompareSwap, \
      (type* dest, detail::Value<type> cond, detail::Value<type> value, int pe), pe, value, cond)
#define ANYSHMEM_BITWISE_ATOMICS(P, type, n) \
  ANYSHMEM_UPDATE(P, type, void, n##atomic_and, kAnd) \
  ANYSHMEM_UPDATE(P, type, void, n##atomic_or, kOr) \
  ANYSHMEM_UPDATE(P, type, void, n##atomic_xor, kXor) \
  ANYSHMEM_UPDATE(P, type, type, n##atomic_fetch_and, kAnd) \
  ANYSHMEM_UPDATE(P, type, type, n##atomic_fetch_or, kOr) \
  ANYSHMEM_UPDATE(P, type, type, n##atomic_fetch_xor, kXor)

#define ANYSHMEM_AWAIT(P, type, result, name, mode, quorum, indices_parameter, indices) \
  ANYSHMEM_TEMPLATE(P, ANYSHMEM_INLINE result, name, (const type* ivars, std::size_t nelems, \
      ANYSHMEM_LIST indices_parameter const int* status, int cmp, detail::Value<type> value), \
      result(detail::await(detail::Caller{}, call, detail::WaitMode::mode, detail::Quorum::quorum, \
          detail::Condition<T>{ivars, nelems, status, cmp, value, nullptr, indices}))) \
  ANYSHMEM_TEMPLATE(P, ANYSHMEM_INLINE result, name##_vector, (const type* ivars, \
      std::size_t nelems, ANYSHMEM_LIST indices_parameter const int* status, int cmp, \
      const type* values), \
      result(detail::await(detail::Caller{}, call, detail::WaitMode::mode, detail::Quorum::quorum, \
          detail::Condition<T>{ivars, nelems, status, cmp, {}, values, indices, true})))
#define ANYSHMEM_WAIT(P, type, result, name, mode, function) \
  ANYSHMEM_TEMPLATE(P, ANYSHMEM_INLINE result, name, \
      (const type* ivar, int cmp, detail::Value<type> value), \
      result(detail::function(detail::Caller{}, call, ivar, cmp, T(value)))) \
  ANYSHMEM_AWAIT(P, type, result, name##_all, mode, kAll, (), nullptr) \
  ANYSHMEM_AWAIT(P, type, std::size_t, name##_any, mode, kAny, (), nullptr) \
  ANYSHMEM_AWAIT(P, type, std::size_t, name##_some, mode, kSome, (std::size_t* indices,), indices)
#define ANYSHMEM_WAITS(P, type, n) ANYSHMEM_WAIT(P, type, void, n##wait_until, kWait, wait_until) \
  ANYSHMEM_WAIT(P, type, int, n##test, kTest, test)

#define ANYSHMEM_SIGNAL_FETCH(side, s, G, P) \
  ANYSHMEM_TEMPLATE(P, side std::uint64_t, signal_fetch##s, (const std::uint64_t* sig_addr), \
      detail::signal_fetch(G{}, call, static_cast<const T*>(sig_addr)))

#define ANYSHMEM_ORDER(name, ...) \
  ANYSHMEM_CALL(ANYSHMEM_INLINE void, name, (), __VA_ARGS__) \
  ANYSHMEM_INLINE void rocshmem_ctx_##name(rocshmem_ctx_t ctx) { \
    ANYSHMEM_BODY(__func__, ctx, __VA_ARGS__) }

namespace anyshmem::rocshmem_names {

ANYSHMEM_TRANSFERS(class T = void, void, putmem, getmem)
ANYSHMEM_RMA_TYPES(ANYSHMEM_RMA)
ANYSHMEM_EXTENDED_TYPES(ANYSHMEM_EXTENDED_ATOMICS)
ANYSHMEM_STANDARD_TYPES(ANYSHMEM_STANDARD_ATOMICS)
ANYSHMEM_BITWISE_TYPES(ANYSHMEM_BITWISE_ATOMICS)
ANYSHMEM_RMA_TYPES(ANYSHMEM_WAITS)
ANYSHMEM_SCOPES(ANYSHMEM_SIGNAL_FETCH, class T = std::uint64_t)
ANYSHMEM_TEMPLATE(class T = std::uint64_t, ANYSHMEM_INLINE std::uint64_t, signal_wait_until,
    (const std::uint64_t* sig_addr, int cmp, std::uint64_t value),
    detail::wait_until(detail::Caller{}, call, sig_addr, cmp, T(value)))

ANYSHMEM_ORDER(fence, detail::fence(detail::Caller{}, call))
ANYSHMEM_ORDER(quiet, detail::quiet(detail::Caller{}, call))
ANYSHMEM_ORDER(threadfence_system, (void(call), detail::device::fence_all(false)))
ANYSHMEM_CALLS(ANYSHMEM_INLINE void, fence, (int pe),
    detail::order_pes(detail::Caller{}, call, detail::Opcode::kFence, &pe, 1))
ANYSHMEM_CALLS(ANYSHMEM_INLINE void, pe_quiet, (const int* target_pes, std::size_t npes),
    detail::order_pes(detail::Caller{}, call, detail::Opcode::kQuiet, target_pes, npes))
ANYSHMEM_CALL(ANYSHMEM_INLINE void*, ptr, (const void* dest, int pe),
    detail::peer_pointer(detail::Caller{}, call, dest, pe))

}  // namespace anyshmem::rocshmem_names
// clang-format on
