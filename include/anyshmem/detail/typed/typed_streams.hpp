// The families of calls on a stream that count in elements, as streams.hpp has those in bytes.
#pragma once

#include <hip/hip_runtime.h>

#include <anyshmem/detail/typed/streams.hpp>

namespace anyshmem::detail::host {

template <class T>
void put_value_on_stream(Call call, T* dest, T value, int pe, void* stream) {
  put_word_on_stream(call, dest, detail::bit_cast<Bits<T>>(value), sizeof(T), pe, stream);
}

/// It returns the value, so it has to wait for the stream.
template <class T>
static T get_value_on_stream(Call call, const T* source, int pe, hipStream_t stream) {
  if (const hipError_t error = hipStreamSynchronize(stream); error != hipSuccess) {
    fail(call, hipGetErrorString(error));
    return {};
  }
  return detail::bit_cast<T>(
      get_word(Library{}, call, reinterpret_cast<const Bits<T>*>(source), pe));
}

/// A put of nothing reports an operation that does not exist.
inline void update_signal_on_stream(Call call, Signal signal, int pe, void* stream) {
  if (signal.op != Signal::kSet && signal.op != Signal::kAdd) {
    return put_signal_on_stream(call, nullptr, nullptr, 0, signal, pe, stream);
  }
  signal_on_stream(call, signal.op == Signal::kSet ? AtomicOp::kSet : AtomicOp::kAdd,
                   signal.address, signal.value, pe, stream);
}

template <class T>
void wait_for_all_on_stream(Call call, const Condition<T>& on, void* stream) {
  using Integer = Element<T>;
  await_on_stream<Integer>(
      call,
      {reinterpret_cast<const Integer*>(on.variables), on.count, on.left_out, on.comparison,
       Integer(on.value), reinterpret_cast<const Integer*>(on.values), nullptr, on.is_vector},
      stream);
}

}  // namespace anyshmem::detail::host

// clang-format off
// `s` is what follows the verb in an untyped name. On a stream, a transfer is complete when the
// next work begins, with `_nbi` or without.
#define ANYSHMEM_TRANSFER_ON_STREAM(D, F, L, type, n, s, nbi) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _put##s##nbi, \
      (type* dest, const type* source, std::size_t nelems, int pe,), \
      put, dest, source, detail::bytes_in<T>(nelems), nullptr, pe) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _get##s##nbi, \
      (type* dest, const type* source, std::size_t nelems, int pe,), \
      get, dest, source, detail::bytes_in<T>(nelems), pe) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _put##s##_signal##nbi, (type* dest, const type* source, \
      std::size_t nelems, std::uint64_t* sig_addr, std::uint64_t signal, int sig_op, int pe,), \
      put_signal, dest, source, detail::bytes_in<T>(nelems), {sig_addr, signal, D##_SIGNAL_OF(sig_op)}, pe)
#define ANYSHMEM_TRANSFERS_ON_STREAM(...) \
  ANYSHMEM_TRANSFER_ON_STREAM(__VA_ARGS__, ) ANYSHMEM_TRANSFER_ON_STREAM(__VA_ARGS__, _nbi)

#define ANYSHMEM_STRIDED_ONE_ON_STREAM(D, F, L, type, n, name, function) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, name, (type* dest, const type* source, \
      std::ptrdiff_t dst, std::ptrdiff_t sst, std::size_t nelems, int pe,), \
      function, {dest, source, dst, sst, 1, nelems, detail::bytes_in<T>(1)}, pe)
#define ANYSHMEM_STRIDED_ON_STREAM(D, F, L, type, n, s) \
  ANYSHMEM_STRIDED_ONE_ON_STREAM(D, F, L, type, n, _iput##s, put_strided) \
  ANYSHMEM_STRIDED_ONE_ON_STREAM(D, F, L, type, n, _iget##s, get_strided)

#define ANYSHMEM_VALUES_ON_STREAM(D, F, L, type, n) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _p, (type* dest, detail::Value<type> value, int pe,), \
      put_value, dest, value, pe) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, type, _g, (const type* source, int pe,), get_value, source, pe)

#define ANYSHMEM_WAITS_ON_STREAM(D, F, L, type, n) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _wait_until, (D##_READ type* ivar, int cmp, detail::Value<type> value,), \
      wait_for_all, detail::Condition<T>{ivar, 1, nullptr, D##_CMP_OF(cmp), value, nullptr, nullptr}) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _wait_until_all, \
      (D##_READ type* ivars, std::size_t nelems, const int* status, int cmp, detail::Value<type> value,), \
      wait_for_all, detail::Condition<T>{ivars, nelems, status, D##_CMP_OF(cmp), value, nullptr, nullptr}) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, void, _wait_until_all_vector, \
      (D##_READ type* ivars, std::size_t nelems, const int* status, int cmp, D##_READ type* values,), \
      wait_for_all, detail::Condition<T>{ivars, nelems, status, D##_CMP_OF(cmp), {}, values, nullptr, true})

#define ANYSHMEM_TYPED_COPY_ON_STREAM(D, F, L, type, n, name, kind, root_parameter, root) \
  ANYSHMEM_ON_STREAM(D, F, L, type, n, int, name, (D##_TEAM team, type* dest, const type* source, \
      D##_COUNT nelems, ANYSHMEM_LIST root_parameter), copy_collective, D##_TEAM_OF(team), \
      {detail::Collective::kind, dest, source, detail::bytes_in<T>(nelems), root})
#define ANYSHMEM_COPIES_ON_STREAM(D, F, L, type, n, s) \
  ANYSHMEM_TYPED_COPY_ON_STREAM(D, F, L, type, n, _broadcast##s, kBroadcast, (int pe_root,), pe_root) \
  ANYSHMEM_TYPED_COPY_ON_STREAM(D, F, L, type, n, _alltoall##s, kAlltoall, (), 0) \
  ANYSHMEM_TYPED_COPY_ON_STREAM(D, F, L, type, n, _fcollect##s, kFcollect, (), 0)
// clang-format on
