#pragma once

#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>

#include "proxy/proxy.hpp"
#include "transport/transport.hpp"

namespace anyshmem::detail::test {

/// Throws if `condition` has not come true in far more time than any test needs.
template <class Condition>
void await(Condition condition) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 60s) throw Error("waited for a minute");
    if (waited < 5ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(100us);
    }
  }
}

/// A ring, and the plainest producer that its contract allows.
class Producer {
 public:
  [[nodiscard]] RingAddress address() { return {ring_.get(), &tail_}; }
  [[nodiscard]] std::uint64_t head() const {
    return std::atomic_ref(ring_->head).load(std::memory_order_acquire);
  }

  std::uint64_t take_ticket() {
    return std::atomic_ref(tail_.next_ticket).fetch_add(1, std::memory_order_relaxed);
  }

  std::uint64_t fill(std::uint64_t ticket, const Command& command) {
    if (ticket - head() >= kRingSlots) await([&] { return ticket - head() < kRingSlots; });
    const Slot slot = pack(command, ticket);
    for (int i = 3; i >= 0; --i) {
      std::atomic_ref(*ring_->word(ticket, i)).store(slot.words[i], std::memory_order_release);
    }
    if (proxy != nullptr) proxy->wake();
    return ticket;
  }

  std::uint64_t post(const Command& command) { return fill(take_ticket(), command); }

  [[nodiscard]] bool answered(std::uint64_t ticket) const {
    return std::atomic_ref(ring_->replies[ticket % kReplySlots].owner)
               .load(std::memory_order_acquire) == ticket + 1;
  }

  ReplyValue collect(std::uint64_t ticket) {
    await([&] { return answered(ticket); });
    Reply& reply = ring_->replies[ticket % kReplySlots];
    const ReplyValue value{reply.value[0], reply.value[1]};
    std::atomic_ref(reply.owner).store(0, std::memory_order_release);
    return value;
  }

  ReplyValue call(Command command) {
    command.replies = true;
    return collect(post(command));
  }

  void fence() { post(bare_command(Opcode::kFence)); }
  void quiet() { call(bare_command(Opcode::kQuiet)); }

  Proxy* proxy = nullptr;

 private:
  std::unique_ptr<Ring> ring_ = std::make_unique<Ring>();
  RingTail tail_{};
};

inline Command write(int pe, std::uint64_t offset, std::uint64_t value) {
  return {Opcode::kWrite, {}, 8, false, false, pe, offset, value, 0};
}

inline Command read(int pe, std::uint64_t offset) {
  return {Opcode::kRead, {}, 8, false, false, pe, offset, 0, 0};
}

inline Command put(int pe, std::uint64_t offset, const void* from, std::uint64_t bytes) {
  return {Opcode::kPut, {}, 0, false, false, pe, offset, reinterpret_cast<std::uintptr_t>(from),
          bytes};
}

inline Command get(int pe, std::uint64_t offset, void* to, std::uint64_t bytes) {
  return {Opcode::kGet, {}, 0, false, false, pe, offset, reinterpret_cast<std::uintptr_t>(to),
          bytes};
}

inline Command atomic(int pe, std::uint64_t offset, AtomicOp op, std::uint64_t operand,
                      std::uint64_t expected = 0, std::uint8_t width = 8) {
  return {Opcode::kAtomic, op, width, false, false, pe, offset, operand, expected};
}

inline Command ordered(Command command) {
  command.ordered = true;
  return command;
}

inline Command replying(Command command) {
  command.replies = true;
  return command;
}

}  // namespace anyshmem::detail::test
