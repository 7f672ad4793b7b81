// Point-to-point calls in terms of elements. Each is compiled once per type, and shared by the
// dozens of routines that come down to it.
#pragma once

#include <anyshmem/detail/typed/values.hpp>

#include "api/openshmem/handles.hpp"
#include "api/openshmem/statics.hpp"

namespace anyshmem::detail::openshmem {

using enum Completion;

template <std::size_t kEach, Completion kCompletion>
[[gnu::noinline]] void put_elements(Call call, void* dest, const void* source, std::size_t count,
                                    int pe) {
  put(Library{}, call, in_heap(dest), source, bytes_of(count, kEach), pe, kCompletion);
}

template <std::size_t kEach, Completion kCompletion>
[[gnu::noinline]] void get_elements(Call call, void* dest, const void* source, std::size_t count,
                                    int pe) {
  get(Library{}, call, dest, in_heap(source), bytes_of(count, kEach), pe, kCompletion);
}

template <std::size_t kEach, Completion kCompletion>
[[gnu::noinline]] void put_with_signal(Call call, void* dest, const void* source, std::size_t count,
                                       std::uint64_t* signal, std::uint64_t value, int op, int pe) {
  put_signal(Library{}, call, in_heap(dest), source, bytes_of(count, kEach),
             {in_heap(signal), value, op}, pe, kCompletion);
}

[[gnu::noinline]] inline void put_blocks(Call call, Strided blocks, int pe) {
  blocks.dest = in_heap(blocks.dest);
  put_strided(Library{}, call, blocks, pe);
}

[[gnu::noinline]] inline void get_blocks(Call call, Strided blocks, int pe) {
  blocks.source = in_heap(blocks.source);
  get_strided(Library{}, call, blocks, pe);
}

template <class T>
[[gnu::noinline]] void put_one(Call call, T* dest, T value, int pe) {
  put_value(call, in_heap(dest), value, pe);
}

template <class T>
[[gnu::noinline]] T get_one(Call call, const T* source, int pe) {
  return get_value(call, in_heap(source), pe);
}

template <class Result, AtomicOp kOp, class T>
[[gnu::noinline]] Result update_one(Call call, T* symmetric, int pe,
                                    std::remove_const_t<T> operand = {},
                                    std::remove_const_t<T> expected = {}) {
  return atomic_on<std::remove_const_t<T>, kOp, Result>(call, in_heap(symmetric), pe, operand,
                                                        expected);
}

/// A non-blocking fetch may complete early, and this one always does.
template <AtomicOp kOp, class T, class Symmetric>
[[gnu::noinline]] void fetch_into(Call call, T* fetched, Symmetric* symmetric, int pe,
                                  std::type_identity_t<T> operand = {},
                                  std::type_identity_t<T> expected = {}) {
  if (!check_pointer(call, fetched, sizeof(T))) return;
  *fetched = update_one<T, kOp>(call, symmetric, pe, operand, expected);
}

template <class T>
[[gnu::noinline]] T wait_one(Call call, const T* variable, int comparison, T wanted) {
  return wait_until(Library{}, call, in_heap(variable), comparison, wanted);
}

template <class T>
[[gnu::noinline]] int test_one(Call call, const T* variable, int comparison, T wanted) {
  return test(Library{}, call, in_heap(variable), comparison, wanted);
}

template <class T>
[[gnu::noinline]] std::size_t await_set(Call call, WaitMode mode, Quorum quorum,
                                        Condition<T> condition) {
  condition.variables = in_heap(condition.variables);
  return await(Library{}, call, mode, quorum, condition);
}

inline void quiet_pes(Call call, const int* pes, std::size_t count) {
  if (call.context != Context::kInvalid) order_pes(Library{}, call, Opcode::kQuiet, pes, count);
}

}  // namespace anyshmem::detail::openshmem
