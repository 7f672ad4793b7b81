// The point-to-point calls, for callers on a CPU. The calls that take nanoseconds are flattened,
// since their checks would otherwise cost several calls each.
#include "api/entry.hpp"

namespace anyshmem::detail {

[[gnu::flatten]] void put(Library /*caller*/, Call call, void* dest, const void* source,
                          std::size_t bytes, int pe, Completion completion) {
  as_caller(call, [&](auto group) { put(group, call, dest, source, bytes, pe, completion); });
}

[[gnu::flatten]] void get(Library /*caller*/, Call call, void* dest, const void* source,
                          std::size_t bytes, int pe, Completion completion) {
  as_caller(call, [&](auto group) { get(group, call, dest, source, bytes, pe, completion); });
}

void put_signal(Library /*caller*/, Call call, void* dest, const void* source, std::size_t bytes,
                Signal signal, int pe, Completion completion) {
  as_caller(call, [&](auto group) {
    put_signal(group, call, dest, source, bytes, signal, pe, completion);
  });
}

void put_strided(Library /*caller*/, Call call, Strided blocks, int pe) {
  as_caller(call, [&](auto group) { put_strided(group, call, blocks, pe); });
}

void get_strided(Library /*caller*/, Call call, Strided blocks, int pe) {
  as_caller(call, [&](auto group) { get_strided(group, call, blocks, pe); });
}

template <class Word>
[[gnu::flatten]] void put_word(Library /*caller*/, Call call, Word* dest, Word word, int pe) {
  as_caller(call, [&](auto group) { put_word(group, call, dest, word, pe); });
}

template <class Word>
[[gnu::flatten]] Word get_word(Library /*caller*/, Call call, const Word* source, int pe) {
  return as_caller(call, [&](auto group) { return get_word(group, call, source, pe); });
}

[[gnu::flatten]] std::uint64_t atomic(Library /*caller*/, Call call, const void* symmetric,
                                      const Atomic& operation, int pe) {
  return as_caller(call, [&](auto group) { return atomic(group, call, symmetric, operation, pe); });
}

[[gnu::flatten]] void fence(Library /*caller*/, Call call) {
  as_caller(call, [&](auto group) { fence(group, call); });
}

[[gnu::flatten]] void quiet(Library /*caller*/, Call call) {
  as_caller(call, [&](auto group) { quiet(group, call); });
}

void order_pes(Library /*caller*/, Call call, Opcode opcode, const int* pes, std::size_t count) {
  as_caller(call, [&](auto group) { order_pes(group, call, opcode, pes, count); });
}

void* peer_pointer(Library /*caller*/, Call call, const void* symmetric, int pe) {
  return as_caller(call, [&](auto group) { return peer_pointer(group, call, symmetric, pe); });
}

template <class T>
T wait_until(Library /*caller*/, Call call, const T* variable, int comparison, T wanted) {
  return as_caller(
      call, [&](auto group) { return wait_until(group, call, variable, comparison, wanted); });
}

template <class T>
int test(Library /*caller*/, Call call, const T* variable, int comparison, T wanted) {
  return as_caller(call,
                   [&](auto group) { return test(group, call, variable, comparison, wanted); });
}

template <class T>
std::size_t await(Library /*caller*/, Call call, WaitMode mode, Quorum quorum,
                  const Condition<T>& condition) {
  return as_caller(
      call, [&](auto group) { return await(group, call, mode, quorum, condition); },
      quorum == Quorum::kAny ? kNoIndex : 0);
}

std::uint64_t signal_fetch(Library /*caller*/, Call call, const std::uint64_t* signal) {
  return as_caller(call, [&](auto group) { return signal_fetch(group, call, signal); });
}

#define ANYSHMEM_WORD(Word)                                \
  template void put_word(Library, Call, Word*, Word, int); \
  template Word get_word(Library, Call, const Word*, int);
#define ANYSHMEM_WAIT(T)                                  \
  template T wait_until(Library, Call, const T*, int, T); \
  template int test(Library, Call, const T*, int, T);     \
  template std::size_t await(Library, Call, WaitMode, Quorum, const Condition<T>&);

// clang-format off
ANYSHMEM_WORD(std::uint8_t) ANYSHMEM_WORD(std::uint16_t)
ANYSHMEM_WORD(std::uint32_t) ANYSHMEM_WORD(std::uint64_t)
ANYSHMEM_WAIT(char) ANYSHMEM_WAIT(float) ANYSHMEM_WAIT(double)
ANYSHMEM_WAIT(signed char) ANYSHMEM_WAIT(short) ANYSHMEM_WAIT(int) ANYSHMEM_WAIT(long)
ANYSHMEM_WAIT(unsigned char) ANYSHMEM_WAIT(unsigned short) ANYSHMEM_WAIT(unsigned)
ANYSHMEM_WAIT(unsigned long) ANYSHMEM_WAIT(long long) ANYSHMEM_WAIT(unsigned long long)
// clang-format on

}  // namespace anyshmem::detail
