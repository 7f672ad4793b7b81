#include "work_group.hpp"

#include <chrono>
#include <memory>
#include <utility>

#include "failure.hpp"
#include "util/error.hpp"

inline namespace anyshmem_cpu {
__thread uint3 threadIdx;
__thread uint3 blockIdx;
__thread dim3 blockDim;
__thread dim3 gridDim;
}  // namespace anyshmem_cpu

namespace anyshmem::detail::cpu {
namespace {

// How long a work-group keeps its core before it offers it. Even one that seems to work may be
// waiting, in a loop around a call that always yields.
constexpr std::chrono::microseconds kTurnWhilePolling(20);
constexpr std::chrono::microseconds kTurnWhileWorking(500);
constexpr unsigned kPollsPerPause = 4;

struct sigaction former_fault_action;

bool catch_faults(void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  check_system(::sigaction(SIGSEGV, &action, &former_fault_action), "catching stack overflows");
  return true;
}

}  // namespace

constinit thread_local WorkGroup* WorkGroup::running_ = nullptr;

WorkGroup& WorkGroup::of_this_thread() {
  // The destructor of a thread_local would also run when a kernel calls exit(), on a stack that it
  // unmaps. A running work-group is therefore left alone.
  struct UnlessRunning {
    void operator()(WorkGroup* group) const {
      if (running_ == nullptr) delete group;
    }
  };
  static thread_local const std::unique_ptr<WorkGroup, UnlessRunning> group(new WorkGroup);
  return *group;
}

WorkGroup::WorkGroup() {
  [[maybe_unused]] static const bool catching = catch_faults(on_fault);
  const stack_t stack{signal_stack_.bottom(), 0, signal_stack_.size()};
  check_system(::sigaltstack(&stack, &former_signal_stack_), "setting a stack for signals");
}

WorkGroup::~WorkGroup() { ::sigaltstack(&former_signal_stack_, nullptr); }

void WorkGroup::on_fault(int signal, siginfo_t* info, void* context) {
  if (running_ != nullptr && running_->fiber_->overflowed_at(info->si_addr)) {
    report("a thread of a kernel overflowed its stack; raise ANYSHMEM_CPU_STACK");
  }
  if ((former_fault_action.sa_flags & SA_SIGINFO) != 0) {
    return former_fault_action.sa_sigaction(signal, info, context);
  }
  // The faulting instruction runs again and meets the former action. A signal that was sent has to
  // be sent again.
  ::sigaction(signal, &former_fault_action, nullptr);
  if (info->si_code <= 0) ::raise(signal);
}

void WorkGroup::join(Grid& grid) {
  grid_ = &grid;
  busy_.reset();
  gridDim = grid.geometry().grid;
  blockDim = grid.geometry().block;
  size_ = static_cast<unsigned>(volume(blockDim));
  threads_.resize(size_);
  for (unsigned thread = 0; thread < size_; ++thread) {
    threads_[thread].index = position(thread, blockDim);
  }
  waves_.clear();
  for (unsigned first = 0; first < size_; first += wave_size_) {
    const std::uint64_t all = ~std::uint64_t{0} >> (64 - std::min(wave_size_, size_ - first));
    waves_.push_back({first, all, 0, 0, 0, 0});
  }
}

void WorkGroup::run(std::uint64_t rank) {
  rank_ = rank;
  blockIdx = position(rank, gridDim);
  started_ = 0;
  live_ = size_;
  for (Wave& wave : waves_) wave.live = wave.all;
  if (!any_has_run_.load(std::memory_order_relaxed)) any_has_run_ = true;
  running_ = this;
  switch_to(idle_fiber());
  running_ = nullptr;
}

std::string WorkGroup::describe_thread() const {
  return concat("thread ", current_, " of work-group ", rank_);
}

void WorkGroup::run_threads() {
  for (;;) {
    while (started_ < size_) {
      threads_[started_].fiber = fiber_;
      enter(started_++);
      try {
        grid_->kernel().run();
      } catch (const std::exception& error) {
        fail(concat(describe_thread(), ": ", error.what()));
      }
      end_thread();
    }
    idle_fibers_.push_back(fiber_);
    switch_to(next_fiber());
  }
}

void WorkGroup::enter(unsigned thread) {
  current_ = thread;
  thread_index_ = threads_[thread].index;
}

void WorkGroup::end_thread() {
  Wave& wave = wave_of(current_);
  wave.live &= ~bit_of(current_);
  --live_;
  note_progress();
  if (wave.waiting != 0 || !at_barrier_.empty()) after_end(wave);
}

void WorkGroup::exit_thread() {
  end_thread();
  Fiber& next = next_fiber();
  fiber_->abandon();
  idle_fibers_.push_back(fiber_);
  switch_to(next);
  __builtin_unreachable();
}

Fiber& WorkGroup::idle_fiber() {
  if (idle_fibers_.empty()) {
    try {
      return fibers_.emplace_back([] { running_->run_threads(); }, configuration().stack_bytes);
    } catch (const Error& error) {
      fail(error.what());
    }
  }
  Fiber* fiber = idle_fibers_.back();
  idle_fibers_.pop_back();
  return *fiber;
}

Fiber& WorkGroup::next_fiber() {
  if (started_ < size_) return idle_fiber();
  if (live_ == 0) return home_;
  if (ready_.size() == 0) break_deadlock();
  enter(ready_.pop());
  return *threads_[current_].fiber;
}

void WorkGroup::switch_to(Fiber& next) {
  if (&next != fiber_) std::exchange(fiber_, &next)->switch_to(next);
}

void WorkGroup::take_turn() {
  ready_.push(current_);
  switch_to(next_fiber());
}

void WorkGroup::note_progress() {
  pauses_in_a_row_ = 0;
  idle_.reset();
}

void WorkGroup::yield() {
  note_progress();
  busy_.share_core(kTurnWhileWorking);
  take_turn();
}

void WorkGroup::poll() {
  // A thread that has just paused is probably testing the condition of the same loop.
  unsigned& allowance = threads_[current_].polls_in_wait;
  if (allowance == 0) {
    note_progress();
  } else {
    --allowance;
  }
  busy_.share_core(kTurnWhilePolling);
  take_turn();
}

void WorkGroup::pause() {
  threads_[current_].polls_in_wait = kPollsPerPause;
  if (++pauses_in_a_row_ > runnable()) {
    pauses_in_a_row_ = 0;
    idle_.wait();
  }
  // A loop that pauses between barriers never looks idle, and must share the core all the same.
  busy_.share_core(kTurnWhilePolling);
  take_turn();
}

}  // namespace anyshmem::detail::cpu
