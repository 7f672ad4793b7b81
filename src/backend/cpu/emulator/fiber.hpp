#pragma once

#include <boost/context/detail/fcontext.hpp>

#include <cstddef>
#include <optional>

#include "util/mapping.hpp"

namespace anyshmem::detail::cpu {

/// Memory that is committed as it is touched, above a guard that faults.
class Stack {
 public:
  explicit Stack(std::size_t bytes);
  ~Stack();

  [[nodiscard]] std::byte* bottom() const { return mapping_.get() + kGuardBytes; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool guards(const void* address) const {
    return address >= mapping_.get() && address < bottom();
  }

 private:
  static constexpr std::size_t kGrainBytes = std::size_t{64} << 10;
  /// Wider than the 512 KiB that CUDA lets a thread have, so that no frame of a valid kernel steps
  /// over it, even if it was compiled without -fstack-clash-protection.
  static constexpr std::size_t kGuardBytes = (std::size_t{512} << 10) + kGrainBytes;

  std::size_t size_;
  Mapping<> mapping_;
  bool splits_mapping_ = false;
};

/// A place where an OS thread can be suspended. This uses Boost.Context's bare switch, because its
/// fiber class unwinds a stack that it abandons, which exit_thread() must not do.
class Fiber {
 public:
  using Entry = void (*)();

  /// Stands for the calling OS thread's own stack.
  Fiber() = default;
  /// `entry` never returns.
  Fiber(Entry entry, std::size_t stack_bytes);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Called on the running fiber. Returns when another one switches back to it.
  void switch_to(Fiber& next);

  /// Makes the next switch to this fiber start afresh from its entry.
  void abandon() { fresh_ = true; }

  /// Called on the running fiber. Whether one of its local variables lies there.
  [[nodiscard]] bool holds(const void* address) const;

  [[nodiscard]] bool overflowed_at(const void* address) const {
    return stack_ && stack_->guards(address);
  }

 private:
  void prepare();
  static Fiber& arrive(boost::context::detail::transfer_t transfer);

  boost::context::detail::fcontext_t context_ = nullptr;
  Fiber* successor_ = nullptr;
  bool fresh_ = false;
  Entry entry_ = nullptr;
  std::optional<Stack> stack_;

  /// What the address sanitizer needs to follow a switch.
  struct {
    const void* bottom = nullptr;
    std::size_t size = 0;
    void* state = nullptr;
  } sanitizer_;
};

}  // namespace anyshmem::detail::cpu
