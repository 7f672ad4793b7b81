// The barriers of a work-group. A thread stores its operands, marks itself as waiting and switches
// to another fiber. The thread that completes the barrier writes everyone's results.
#include <algorithm>
#include <bit>
#include <climits>

#include "failure.hpp"
#include "util/error.hpp"
#include "work_group.hpp"

namespace anyshmem::detail::cpu {
namespace {

template <class Visit>
void for_each_bit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

/// Where a GPU would rejoin the lanes depends on control flow that cannot be seen from here.
void warn_of_divergence(int first_line, int other_line) {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  report(concat(
      "warning: lanes of one wave wait at shuffles or votes without a mask on lines ", first_line,
      " and ", other_line,
      "; the lower line goes first, which may not be a GPU's order, so use the _sync forms there"));
}

}  // namespace

void WorkGroup::vote(bool yes) {
  wave_of(current_).waiting |= bit_of(current_);
  at_barrier_.push_back(current_);
  yes_votes_ += yes ? 1 : 0;
  try_group_barrier();
  wait();
}

void WorkGroup::sync_grid() {
  if (!grid_->cooperative()) trap("calls a grid sync, which needs hipLaunchCooperativeKernel");
  const bool first = at_barrier_.empty();
  vote(false);
  if (first) grid_->sync();
  vote(false);
}

void WorkGroup::exchange(Lanes lanes, std::uint64_t value, unsigned source) {
  const std::uint64_t bit = bit_of(current_);
  if ((lanes.mask & bit) == 0) trap("calls a wave function with a mask that leaves out its lane");
  Thread& self = threads_[current_];
  self.lanes = lanes;
  self.value = value;
  self.source = source;
  Wave& wave = wave_of(current_);
  wave.waiting |= bit;
  wave.exchanging |= bit;
  try_exchange(wave, lanes);
  wait();
}

bool WorkGroup::agree(Scope scope, std::uint64_t fingerprint) {
  Thread& self = threads_[current_];
  self.value = fingerprint;
  Wave& wave = wave_of(current_);
  wave.waiting |= bit_of(current_);
  if (scope == Scope::kWave) {
    wave.agreeing |= bit_of(current_);
  } else {
    agreeing_.push_back(current_);
    if (agreeing_.size() == size_) release_agreement();
  }
  wait();
  return self.agreed;
}

void WorkGroup::wait() {
  note_progress();
  settle(wave_of(current_));
  switch_to(next_fiber());
}

void WorkGroup::wake(unsigned thread) {
  wave_of(thread).waiting &= ~bit_of(thread);
  ready_.push(thread);
}

void WorkGroup::after_end(Wave& wave) {
  for_each_bit(wave.exchanging,
               [&](unsigned lane) { try_exchange(wave, threads_[wave.first + lane].lanes); });
  try_group_barrier();
  settle(wave);
}

void WorkGroup::try_group_barrier() {
  if (at_barrier_.size() != live_) return;
  votes_ = {std::exchange(yes_votes_, 0), live_};
  for (const unsigned thread : at_barrier_) wake(thread);
  at_barrier_.clear();
}

void WorkGroup::try_exchange(Wave& wave, Lanes lanes) {
  const std::uint64_t needed = lanes.mask & wave.live;
  if (lanes.line != 0 || (needed & ~wave.exchanging) != 0) return;
  bool same = true;
  for_each_bit(needed, [&](unsigned lane) {
    const Lanes& other = threads_[wave.first + lane].lanes;
    same = same && other.line == 0 && (other.mask & wave.live) == needed;
  });
  if (same) release_exchange(wave, needed);
}

/// Once no lane can go on, those at a call without a mask are the active ones. Lanes inside a
/// branch usually stand at an earlier line than those past it, so going in line order rejoins them.
void WorkGroup::settle(Wave& wave) {
  if (wave.waiting != wave.live || (wave.exchanging | wave.agreeing) == 0) return;
  int earliest = INT_MAX;
  int latest = 0;
  std::uint64_t lanes = 0;
  for_each_bit(wave.exchanging, [&](unsigned lane) {
    const int line = threads_[wave.first + lane].lanes.line;
    latest = std::max(latest, line);
    if (line == 0 || line > earliest) return;
    if (std::exchange(earliest, line) != line) lanes = 0;
    lanes |= std::uint64_t{1} << lane;
  });
  if (lanes != 0) {
    if (latest != earliest) warn_of_divergence(earliest, latest);
    release_exchange(wave, lanes);
  } else if (wave.agreeing != 0) {
    release_agreement(wave);
  }
}

void WorkGroup::release_exchange(Wave& wave, std::uint64_t lanes) {
  Thread* const first = &threads_[wave.first];
  std::uint64_t ballot = 0;
  for_each_bit(lanes, [&](unsigned lane) {
    if (first[lane].value != 0) ballot |= std::uint64_t{1} << lane;
  });
  for_each_bit(lanes, [&](unsigned lane) {
    const unsigned source = first[lane].source;
    const bool present = source < wave_size_ && (lanes >> source & 1) != 0;
    first[lane].result = {first[present ? source : lane].value, ballot, lanes};
    wake(wave.first + lane);
  });
  wave.exchanging &= ~lanes;
}

void WorkGroup::release_agreement(Wave& wave) {
  Thread* const first = &threads_[wave.first];
  bool agreed = wave.agreeing == wave.all;
  for_each_bit(wave.agreeing, [&](unsigned lane) { agreed &= first[lane].value == first->value; });
  for_each_bit(std::exchange(wave.agreeing, 0), [&](unsigned lane) {
    first[lane].agreed = agreed;
    wake(wave.first + lane);
  });
}

void WorkGroup::release_agreement() {
  const auto matches = [&](const Thread& thread) { return thread.value == threads_[0].value; };
  const bool agreed = agreeing_.size() == size_ && std::ranges::all_of(threads_, matches);
  for (const unsigned thread : agreeing_) {
    threads_[thread].agreed = agreed;
    wake(thread);
  }
  agreeing_.clear();
}

/// This runs when every thread waits. Threads in a checked call resume, since it reports the cause.
void WorkGroup::break_deadlock() {
  if (!agreeing_.empty()) return release_agreement();
  const Wave& wave = *std::ranges::find_if(waves_, [](const Wave& w) { return w.exchanging != 0; });
  const unsigned thread = wave.first + static_cast<unsigned>(std::countr_zero(wave.exchanging));
  fail(concat("work-group ", rank_, " is deadlocked: thread ", thread,
              " waits at a wave function for lanes 0x", std::hex,
              threads_[thread].lanes.mask & wave.live, std::dec, ", but not all of them call it; ",
              at_barrier_.size(), " of ", live_, " threads wait at __syncthreads"));
}

}  // namespace anyshmem::detail::cpu
