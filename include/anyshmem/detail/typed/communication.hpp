// The families of point-to-point calls. Each function is one line that forwards to ops/.
#pragma once

#include <anyshmem/detail/typed/define.hpp>

// clang-format off
// Puts and gets. `s` is what follows the verb in an untyped name, such as `mem`.
#define ANYSHMEM_TRANSFER(N, side, G, D, F, L, type, n, s, nbi, completion) \
  F(D, L, N, type, n, side void, _put##s##nbi, \
      (type* dest, const type* source, std::size_t nelems, int pe), \
      detail::put(G{}, call, dest, source, detail::bytes_in<T>(nelems), pe, completion)) \
  F(D, L, N, type, n, side void, _get##s##nbi, \
      (type* dest, const type* source, std::size_t nelems, int pe), \
      detail::get(G{}, call, dest, source, detail::bytes_in<T>(nelems), pe, completion)) \
  F(D, L, N, type, n, side void, _put##s##_signal##nbi, (type* dest, const type* source, \
      std::size_t nelems, std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe), \
      detail::put_signal(G{}, call, dest, source, detail::bytes_in<T>(nelems), \
                         {sig_addr, signal, D##_SIGNAL_OF(sig_op)}, pe, completion))
#define ANYSHMEM_TRANSFERS(D, ...) \
  ANYSHMEM_SCOPES(ANYSHMEM_TRANSFER, D, __VA_ARGS__, , detail::Completion::kBlocking) \
  ANYSHMEM_SCOPES(ANYSHMEM_TRANSFER, D, __VA_ARGS__, _nbi, detail::Completion::D##_NBI)
#define ANYSHMEM_RMA(...) ANYSHMEM_RMA_READING(kLatest, __VA_ARGS__)
#define ANYSHMEM_RMA_READING(reading, D, F, L, type, n) ANYSHMEM_TRANSFERS(D, F, L, type, n, ) \
  F(D, L, D##_THREAD, type, n, ANYSHMEM_INLINE void, _p, \
      (type* dest, detail::Value<type> value, int pe), detail::put_value<T>(call, dest, value, pe)) \
  F(D, L, D##_THREAD, type, n, ANYSHMEM_INLINE type, _g, (const type* source, int pe), \
      detail::get_value<T, detail::Reading::reading>(call, source, pe))

#define ANYSHMEM_STRIDED_ONE(N, side, G, D, F, L, type, n, name, function) \
  F(D, L, N, type, n, side void, name, (type* dest, const type* source, std::ptrdiff_t dst, \
      std::ptrdiff_t sst, std::size_t nelems, int pe), \
      detail::function(G{}, call, {dest, source, dst, sst, 1, nelems, detail::bytes_in<T>(1)}, pe))
#define ANYSHMEM_STRIDED_AS(D, F, L, type, n, s) \
  ANYSHMEM_SCOPES(ANYSHMEM_STRIDED_ONE, D, F, L, type, n, _iput##s, put_strided) \
  ANYSHMEM_SCOPES(ANYSHMEM_STRIDED_ONE, D, F, L, type, n, _iget##s, get_strided)
#define ANYSHMEM_STRIDED(...) ANYSHMEM_STRIDED_AS(__VA_ARGS__, )

// Atomics. The last arguments are the PE and the operands.
#define ANYSHMEM_AMO(D, F, L, type, n, result, name, op, parameters, ...) \
  F(D, L, D##_THREAD, type, n, ANYSHMEM_INLINE result, _atomic##name, parameters, \
      detail::atomic_on<T, detail::AtomicOp::op, result>(call, dest, __VA_ARGS__))
#define ANYSHMEM_UPDATE(D, F, L, type, n, result, name, op) ANYSHMEM_AMO(D, F, L, type, n, \
  result, name, op, (type* dest, detail::Value<type> value, int pe), pe, value)
#define ANYSHMEM_UPDATES(D, F, L, type, n, name, op) ANYSHMEM_UPDATE(D, F, L, type, n, void, name, op) \
  ANYSHMEM_UPDATE(D, F, L, type, n, type, _fetch##name, op)
#define ANYSHMEM_EXTENDED_ATOMICS(D, F, L, type, n) \
  ANYSHMEM_AMO(D, F, L, type, n, type, _fetch, kFetch, (const type* dest, int pe), pe) \
  ANYSHMEM_UPDATE(D, F, L, type, n, void, _set, kSet) \
  ANYSHMEM_UPDATE(D, F, L, type, n, type, _swap, kSwap)
#define ANYSHMEM_STANDARD_ATOMICS(D, F, L, type, n) ANYSHMEM_UPDATES(D, F, L, type, n, _add, kAdd) \
  ANYSHMEM_AMO(D, F, L, type, n, void, _inc, kAdd, (type* dest, int pe), pe, 1) \
  ANYSHMEM_AMO(D, F, L, type, n, type, _fetch_inc, kAdd, (type* dest, int pe), pe, 1) \
  ANYSHMEM_AMO(D, F, L, type, n, type, _compare_swap, kCompareSwap, \
      (type* dest, detail::Value<type> cond, detail::Value<type> value, int pe), pe, value, cond)
#define ANYSHMEM_BITWISE_ATOMICS(...) ANYSHMEM_UPDATES(__VA_ARGS__, _and, kAnd) \
  ANYSHMEM_UPDATES(__VA_ARGS__, _or, kOr) ANYSHMEM_UPDATES(__VA_ARGS__, _xor, kXor)

// Waits and tests.
#define ANYSHMEM_AWAIT(D, F, L, type, n, result, name, mode, quorum, indices_parameter, indices) \
  F(D, L, D##_THREAD, type, n, ANYSHMEM_INLINE result, name, (D##_READ type* ivars, std::size_t nelems, \
      ANYSHMEM_LIST indices_parameter const int* status, int cmp, detail::Value<type> value), \
      result(detail::await(detail::Caller{}, call, detail::WaitMode::mode, detail::Quorum::quorum, \
          detail::Condition<T>{ivars, nelems, status, D##_CMP_OF(cmp), value, nullptr, indices}))) \
  F(D, L, D##_THREAD, type, n, ANYSHMEM_INLINE result, name##_vector, (D##_READ type* ivars, \
      std::size_t nelems, ANYSHMEM_LIST indices_parameter const int* status, int cmp, \
      D##_READ type* values), \
      result(detail::await(detail::Caller{}, call, detail::WaitMode::mode, detail::Quorum::quorum, \
          detail::Condition<T>{ivars, nelems, status, D##_CMP_OF(cmp), {}, values, indices, true})))
#define ANYSHMEM_WAIT(D, F, L, type, n, result, name, mode, function) \
  F(D, L, D##_THREAD, type, n, ANYSHMEM_INLINE result, name, \
      (D##_READ type* ivar, int cmp, detail::Value<type> value), \
      result(detail::function(detail::Caller{}, call, ivar, D##_CMP_OF(cmp), T(value)))) \
  ANYSHMEM_AWAIT(D, F, L, type, n, result, name##_all, mode, kAll, (), nullptr) \
  ANYSHMEM_AWAIT(D, F, L, type, n, std::size_t, name##_any, mode, kAny, (), nullptr) \
  ANYSHMEM_AWAIT(D, F, L, type, n, std::size_t, name##_some, mode, kSome, (std::size_t* indices,), indices)
#define ANYSHMEM_WAITS(...) ANYSHMEM_WAIT(__VA_ARGS__, void, _wait_until, kWait, wait_until) \
  ANYSHMEM_WAIT(__VA_ARGS__, int, _test, kTest, test)

#define ANYSHMEM_SIGNAL_FETCH(N, side, G, D, L) \
  ANYSHMEM_PLAIN(D, L, N, std::uint64_t, , side std::uint64_t, _signal_fetch, \
      (D##_READ std::uint64_t* sig_addr), \
      detail::signal_fetch(G{}, call, static_cast<const T*>(sig_addr)))
#define ANYSHMEM_SIGNAL_WAITS(D, L) ANYSHMEM_SCOPES(ANYSHMEM_SIGNAL_FETCH, D, L) \
  ANYSHMEM_PLAIN(D, L, D##_THREAD, std::uint64_t, , ANYSHMEM_INLINE std::uint64_t, \
      _signal_wait_until, (D##_READ std::uint64_t* sig_addr, int cmp, std::uint64_t value), \
      detail::wait_until(detail::Caller{}, call, sig_addr, D##_CMP_OF(cmp), T(value)))

#define ANYSHMEM_SIGNAL_UPDATE(D, F, L, name, op) \
  F(D, L, D##_THREAD, std::uint64_t, , ANYSHMEM_INLINE void, name, \
      (std::uint64_t* sig_addr, std::uint64_t signal, int pe), \
      detail::atomic_on<T, detail::AtomicOp::op, void>(call, sig_addr, pe, signal))
#define ANYSHMEM_SIGNAL_UPDATES(...) ANYSHMEM_SIGNAL_UPDATE(__VA_ARGS__, _signal_set, kSet) \
  ANYSHMEM_SIGNAL_UPDATE(__VA_ARGS__, _signal_add, kAdd)

#define ANYSHMEM_ORDERING(D, F, L) \
  F##_NULLARY(D, L, D##_THREAD, void, ANYSHMEM_INLINE void, _fence, detail::fence(detail::Caller{}, call)) \
  F##_NULLARY(D, L, D##_THREAD, void, ANYSHMEM_INLINE void, _quiet, detail::quiet(detail::Caller{}, call))
// clang-format on
