#pragma once

#include <atomic>
#include <compat/cpu/detail/thread.hpp>
#include <compat/cpu/detail/wave.hpp>

#include <array>
#include <csignal>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "backoff.hpp"
#include "configuration.hpp"
#include "fiber.hpp"
#include "grid.hpp"

namespace anyshmem::detail::cpu {

/// Runs one work-group after another on one OS thread. Its threads take turns in order. A thread
/// gets a fiber of its own only by waiting: one that runs to its end leaves its fiber to the next.
class WorkGroup {
 public:
  static WorkGroup& of_this_thread();
  /// Null outside a kernel.
  static WorkGroup* running() {
    return any_has_run_.load(std::memory_order_relaxed) ? running_ : nullptr;
  }

  WorkGroup();
  ~WorkGroup();

  void join(Grid& grid);
  void run(std::uint64_t rank);

  // What follows is called by the kernel's threads.
  [[nodiscard]] Grid& grid() const { return *grid_; }
  [[nodiscard]] std::uint64_t rank() const { return rank_; }
  [[nodiscard]] unsigned size() const { return size_; }
  [[nodiscard]] unsigned thread_rank() const { return current_; }
  [[nodiscard]] unsigned lane() const { return current_ & (wave_size_ - 1); }
  [[nodiscard]] std::string describe_thread() const;
  [[nodiscard]] const Fiber& fiber() const { return *fiber_; }

  void yield();
  void poll();
  void pause();
  [[noreturn]] void exit_thread();

  // barriers.cpp. A switch spoils the prediction of every return that follows it, so the frequent
  // calls end in it as a tail call, and their results are fetched apart.
  void vote(bool yes);
  [[nodiscard]] Votes votes() const { return votes_; }
  void exchange(Lanes lanes, std::uint64_t value, unsigned source);
  [[nodiscard]] Exchanged exchanged() const { return threads_[current_].result; }
  void sync_grid();
  bool agree(Scope scope, std::uint64_t fingerprint);

 private:
  struct Thread {
    Fiber* fiber;
    uint3 index;
    unsigned polls_in_wait;
    // These are the operands and the results of the barrier at which the thread waits.
    Lanes lanes;
    std::uint64_t value;
    unsigned source;
    Exchanged result;
    bool agreed;
  };

  /// Sets of lanes. The last two are parts of `waiting`, which also has those at group barriers.
  struct Wave {
    unsigned first;
    std::uint64_t all, live, waiting, exchanging, agreeing;
  };

  /// The threads that have started and can go on, first in, first out.
  class ReadyQueue {
   public:
    [[nodiscard]] unsigned size() const { return tail_ - head_; }
    void push(unsigned thread) { slots_[tail_++ % kMaxGroupSize] = thread; }
    unsigned pop() { return slots_[head_++ % kMaxGroupSize]; }

   private:
    std::array<unsigned, kMaxGroupSize> slots_{};
    unsigned head_ = 0;
    unsigned tail_ = 0;
  };

  [[noreturn]] void run_threads();
  void enter(unsigned thread);
  void end_thread();
  Fiber& idle_fiber();
  Fiber& next_fiber();
  void switch_to(Fiber& next);
  void take_turn();
  void note_progress();
  [[nodiscard]] unsigned runnable() const { return ready_.size() + size_ - started_; }
  Wave& wave_of(unsigned thread) { return waves_[thread >> wave_shift_]; }
  [[nodiscard]] std::uint64_t bit_of(unsigned thread) const {
    return std::uint64_t{1} << (thread & (wave_size_ - 1));
  }
  static void on_fault(int signal, siginfo_t* info, void* context);

  // barriers.cpp
  void wait();
  void wake(unsigned thread);
  void after_end(Wave& wave);
  void try_group_barrier();
  void try_exchange(Wave& wave, Lanes lanes);
  void settle(Wave& wave);
  void release_exchange(Wave& wave, std::uint64_t lanes);
  void release_agreement(Wave& wave);
  void release_agreement();
  void break_deadlock();

  static constinit thread_local WorkGroup* running_;
  /// Spares each call of a program without kernels the look-up of a thread-local variable.
  static inline std::atomic<bool> any_has_run_{false};

  const unsigned wave_size_ = wave_size();
  const unsigned wave_shift_ = wave_size_ == 64 ? 6 : 5;
  uint3& thread_index_ = threadIdx;
  Stack signal_stack_{std::size_t{64} << 10};
  stack_t former_signal_stack_{};

  Fiber home_;
  Fiber* fiber_ = &home_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_fibers_;

  Grid* grid_ = nullptr;
  std::uint64_t rank_ = 0;
  unsigned size_ = 0;
  unsigned started_ = 0;
  unsigned live_ = 0;
  unsigned current_ = 0;
  std::vector<Thread> threads_;
  std::vector<Wave> waves_;
  ReadyQueue ready_;

  std::vector<unsigned> at_barrier_;
  std::vector<unsigned> agreeing_;
  unsigned yes_votes_ = 0;
  Votes votes_{};  ///< Stays valid until every thread has come to the next barrier.

  unsigned pauses_in_a_row_ = 0;
  Backoff idle_;
  Backoff busy_;
};

}  // namespace anyshmem::detail::cpu
