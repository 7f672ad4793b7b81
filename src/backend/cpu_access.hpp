#pragma once

#include <anyshmem/detail/base/access.hpp>

#include "backend/device_access.hpp"

namespace anyshmem::detail {

/// Accesses memory that only CPUs touch, with plain loads and stores.
class CpuAccess final : public DeviceAccess {
 public:
  [[nodiscard]] bool is_host() const override { return true; }

  void write(std::byte* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > kInlineBytes) {
      copy_alone(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
      return;
    }
    // One side may be a packed message, and the other a word that a thread polls.
    std::uint64_t words[2];
    move_words(words, from, bytes, address_of(from));
    move_words(to, words, bytes, address_of(to));
  }

  void atomic(std::byte* address, const Atomic& atomic, std::uint64_t* old) override {
    const std::uint64_t value = GroupAccess<Thread>::apply(address, atomic);
    if (old != nullptr) *old = value;
  }

  void fence() override { __atomic_thread_fence(__ATOMIC_RELEASE); }
  void flush() override { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
  void pin(void* /*buffer*/, std::size_t /*bytes*/) override {}

 private:
  static void move_words(void* to, const void* from, std::size_t bytes, std::uintptr_t address) {
    with_widest_word(unsigned(address | bytes), [=](auto word) {
      using Word = decltype(word);
      for (std::size_t i = 0; i < bytes / sizeof(Word); ++i) {
        device::store_relaxed(static_cast<Word*>(to) + i,
                              device::load_relaxed(static_cast<const Word*>(from) + i));
      }
    });
  }
};

}  // namespace anyshmem::detail
