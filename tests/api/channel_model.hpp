// A serial model of the collectives of <anyshmem/collectives.hpp>, and calls that are held to it.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#include <anyshmem/collectives.hpp>
#include <cstring>
#include <functional>

#include "support/stream.hpp"

namespace anyshmem::test::channels {

using Bfloat = ANYSHMEM_BFLOAT16;

template <typename T>
using Core = detail::Element<T>;

/// Any integers, or floats whose sums depend on the order.
template <typename T>
std::vector<T> numbers(std::size_t count, std::uint64_t seed, int rank) {
  const Bytes bytes = pattern(count * sizeof(T), seed, rank);
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&values[i], &bytes[i * sizeof(T)], sizeof(T));
    if constexpr (!std::is_integral_v<T>) {
      values[i] = detail::narrow<T>((bytes[i * sizeof(T)] - 127.5F) / 77);
    }
  }
  return values;
}

template <typename Total>
Total apply(Op op, Total a, Total b) {
  if (op == Op::kMax) return std::max(a, b);
  if (op == Op::kMin) return std::min(a, b);
  if constexpr (std::is_integral_v<Total>) {
    const auto x = static_cast<std::uint64_t>(a);  // NOLINT(bugprone-signed-char-misuse)
    const auto y = static_cast<std::uint64_t>(b);  // NOLINT(bugprone-signed-char-misuse)
    if (op == Op::kAnd || op == Op::kOr) return Total(op == Op::kAnd ? x & y : x | y);
    return Total(op == Op::kXor ? x ^ y : op == Op::kProd ? x * y : x + y);
  } else {
    return op == Op::kProd ? a * b : a + b;
  }
}

/// Elements `first` on of the members' numbers, combined in rank order and rounded once.
template <typename T>
std::vector<T> combined(const Team& team, Op op, std::uint64_t seed, std::size_t length,
                        std::size_t first, std::size_t count) {
  std::vector<detail::Accumulator<T>> totals(count);
  for (int rank = 0; rank < team.size(); ++rank) {
    const std::vector<T> values = numbers<T>(length, seed, rank);
    for (std::size_t i = 0; i < count; ++i) {
      const auto value = detail::widen(values[first + i]);
      totals[i] = rank == 0 ? value : apply(op, totals[i], value);
    }
  }
  std::vector<T> result(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (op == Op::kAvg && std::is_same_v<detail::Accumulator<T>, float>) {
      totals[i] *= detail::Accumulator<T>(1) / team.size();
    } else if (op == Op::kAvg) {
      totals[i] /= team.size();
    }
    result[i] = detail::narrow<T>(totals[i]);
  }
  return result;
}

/// Queues calls back to back on the same arrays, which are overwritten just before and after each.
/// So a call that touches a PE's memory before it has entered, or after it has left, goes wrong.
class Model {
 public:
  Model(const Team& team, std::size_t limit) : team_(team), limit_(limit) {}

  void add_any(std::size_t bytes) {
    const int kind = choose_.between(0, 5);
    if (kind < 3) return add_copy(kind, bytes);
    if (kind == 3) return add_rows(bytes);
    int left = choose_.between(0, 13);  // The usual floats come up twice.
    const auto pick = [&](auto... types) {
      ((left-- == 0 ? add_reduction<decltype(types)>(kind == 4, bytes) : void()), ...);
    };
    pick(std::int8_t{}, std::uint8_t{}, short{}, std::uint16_t{}, int{}, unsigned{}, long{},
         std::uint64_t{}, __half{}, Bfloat{}, Bfloat{}, float{}, float{}, double{});
  }

  template <typename T>
  void add_reduction(bool scatters, std::size_t bytes) {
    const Op ops[]{Op::kSum, Op::kSum,  Op::kSum, Op::kAvg, Op::kMax,
                   Op::kMin, Op::kProd, Op::kAnd, Op::kOr,  Op::kXor};
    const Op op = ops[choose_.below(std::is_integral_v<T> ? 10 : 7)];
    const std::size_t parts = scatters ? team_.size() : 1;
    const std::size_t count = whole_units(bytes / parts) / sizeof(T);
    const std::size_t size = count * sizeof(T);
    const bool in_place = choose_.below(3) == 0;
    const std::size_t overwritten = choose_.below(2) == 0 ? 0 : team_.rank() % parts;
    enter(bytes_of(numbers<Core<T>>(count * parts, ++serial_, team_.rank())), size, sizeof(T));
    if (in_place) dest_ = source_ + overwritten * size;
    const auto call = scatters ? reduce_scatter<T> : all_reduce<T>;
    EXPECT_EQ(call(team_.handle, reinterpret_cast<T*>(dest_), reinterpret_cast<T*>(source_), count,
                   op, stream_.get()),
              0);
    leave(bytes_of(combined<Core<T>>(team_, op, serial_, count * parts,
                                     scatters ? team_.rank() * count : 0, count)),
          !in_place, scatters ? "reduce_scatter" : "all_reduce");
  }

  /// `kind` is a broadcast, an all-gather or an alltoall.
  void add_copy(int kind, std::size_t bytes) {
    const std::size_t n = team_.size();
    const std::size_t part = whole_units(kind == 0 ? bytes : bytes / n);
    const std::size_t sent = kind == 2 ? n * part : part;
    const int root = choose_.between(0, team_.size() - 1);
    const bool in_place = choose_.below(3) == 0 && kind != 2;
    ++serial_;
    Bytes expected;
    for (int rank = 0; rank < team_.size(); ++rank) {
      const Bytes theirs = pattern(sent, serial_, rank);
      const std::uint8_t* first = theirs.data() + (kind == 2 ? team_.rank() * part : 0);
      if (kind != 0 || rank == root) expected.insert(expected.end(), first, first + part);
    }
    enter(pattern(sent, serial_, team_.rank()), expected.size(), 1);
    if (in_place) {
      std::uint8_t* own = dest_ + (kind == 1 ? team_.rank() * part : 0);
      copy_async(own, source_, part);
      source_ = own;
    }
    const auto call = kind == 1 ? all_gather<std::uint8_t> : alltoall<std::uint8_t>;
    EXPECT_EQ(kind == 0 ? broadcast(team_.handle, dest_, source_, part, root, stream_.get())
                        : call(team_.handle, dest_, source_, part, stream_.get()),
              0);
    leave(expected, true, kind == 0 ? "broadcast" : kind == 1 ? "all_gather" : "alltoall");
  }

  void add_rows(std::size_t bytes) {
    const std::size_t n = team_.size();
    const std::size_t row = 1 + choose_.length(40);
    std::vector<std::int64_t> sent;
    std::vector<std::int64_t> received;
    Bytes source;
    Bytes expected;
    ++serial_;
    for (std::size_t pair = 0; pair < n * n; ++pair) {
      const std::size_t rows = choose_.below(4) == 0 ? 0 : choose_.below(bytes / n / row + 1);
      const auto take = [&](std::vector<std::int64_t>& counts, Bytes& array) {
        const Bytes part = pattern(rows * row, serial_, pair);
        counts.push_back(static_cast<std::int64_t>(rows));
        array.insert(array.end(), part.begin(), part.end());
      };
      if (pair / n == std::size_t(team_.rank())) take(sent, source);
      if (pair % n == std::size_t(team_.rank())) take(received, expected);
    }
    const Array<std::int64_t> source_counts(sent, Memory::kDevice);
    const Array<std::int64_t> dest_counts(n, Memory::kDevice);
    enter(source, expected.size(), 1);
    EXPECT_EQ(alltoallv<std::uint8_t>(team_.handle, {dest_, limit_ / row, dest_counts.at()},
                                      {source_, source.size() / row, source_counts.at()}, row,
                                      stream_.get()),
              0);
    leave(expected, true, "alltoallv");
    checks_.emplace_back([=, kept = source_counts] { EXPECT_EQ(dest_counts.read(), received); });
  }

  void finish() {
    stream_.synchronize();
    for (const auto& verify : std::exchange(checks_, {})) verify();
  }

 private:
  static constexpr std::uint8_t kUntouched = 0x5a;
  static constexpr std::size_t kMargin = 64;

  /// Half of all sizes suit the quickest kernels.
  std::size_t whole_units(std::size_t bytes) {
    return choose_.below(2) == 0 ? bytes : bytes / 16 * 16;
  }

  void copy_async(void* to, const void* from, std::size_t size) const {
    if (size != 0) check(hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream_.get()));
  }

  /// All PEs take the heap, or none does, or each has its own way. Their offsets always differ.
  void enter(const Bytes& input, std::size_t dest_size, std::size_t alignment) {
    const std::size_t way = choose_.below(4);
    const Bytes own = pattern(4, serial_, 1000 + me());
    const auto place = [&](int k) {
      const bool in_heap = way < 2 || (way == 3 && own[k] % 2 == 0);
      const std::size_t offset = way == 3 ? own[k + 2] % 4 * alignment : own[k + 2] % 4 * 16;
      return (in_heap ? heap_ : ordinary_).at(k * (limit_ + 3 * kMargin) + kMargin + offset);
    };
    source_ = place(0);
    dest_ = place(1);
    const Array<> staged(input, Memory::kDevice);
    checks_.emplace_back([staged] {});
    check(hipMemsetAsync(dest_ - kMargin, kUntouched, dest_size + 2 * kMargin, stream_.get()));
    copy_async(source_, staged.at(), input.size());
    source_size_ = input.size();
  }

  void leave(Bytes expected, bool with_margins, const char* name) {
    const std::size_t margin = with_margins ? kMargin : 0;
    expected.insert(expected.begin(), margin, kUntouched);
    expected.insert(expected.end(), margin, kUntouched);
    const Array<> result(expected.size(), Memory::kDevice);
    copy_async(result.at(), dest_ - margin, expected.size());
    if (source_size_ != 0) check(hipMemsetAsync(source_, 0, source_size_, stream_.get()));
    checks_.emplace_back([=, serial = serial_] {
      EXPECT_EQ(difference(result, expected), "")
          << "call " << serial << ", " << name << " into " << expected.size() - 2 * margin;
    });
  }

  const Team& team_;
  std::size_t limit_;
  Array<> heap_{2 * (limit_ + 3 * kMargin)};
  Array<> ordinary_{heap_.size(), Memory::kDevice};
  Stream stream_;
  Choices choose_;
  std::uint64_t serial_ = 0;
  std::uint8_t* source_ = nullptr;
  std::uint8_t* dest_ = nullptr;
  std::size_t source_size_ = 0;
  std::vector<std::function<void()>> checks_;
};

}  // namespace anyshmem::test::channels
