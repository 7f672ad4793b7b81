#include "grid.hpp"

#include <deque>
#include <mutex>

#include "configuration.hpp"
#include "failure.hpp"
#include "immortal.hpp"
#include "util/error.hpp"
#include "util/thread.hpp"
#include "work_group.hpp"

namespace anyshmem::detail::cpu {

/// Lends threads to grids. It grows whenever none is idle, because the grids that hold the others
/// may be waiting for this one.
class Grid::Pool {
 public:
  void request_helper(Grid& grid) {
    std::unique_lock lock(mutex_);
    if (grid.next_group_ >= grid.group_count()) return;
    if (grid.helpers_requested_ + 1 >= configuration().resident_groups) return;
    ++grid.helpers_requested_;
    requests_.push_back(&grid);
    if (requests_.size() > idle_) grow();
    lock.unlock();
    requested_.notify_one();
  }

  /// Called once every work-group has been taken, after which no helper is requested.
  void await_helpers(Grid& grid) {
    std::unique_lock lock(mutex_);
    std::erase(requests_, &grid);
    grid.helpers_left_.wait(lock, [&] { return grid.helpers_at_work_ == 0; });
  }

 private:
  void grow() {
    try {
      LibraryThread("hip work-group", [this] { serve(); }).detach();
      ++idle_;
    } catch (const Error& error) {
      fail(concat(error.what(), "; lower ANYSHMEM_CPU_RESIDENT_GROUPS"));
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      requested_.wait(lock, [&] { return !requests_.empty(); });
      Grid& grid = *requests_.front();
      requests_.pop_front();
      --idle_;
      ++grid.helpers_at_work_;
      lock.unlock();
      grid.work();
      lock.lock();
      ++idle_;
      if (--grid.helpers_at_work_ == 0) grid.helpers_left_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable requested_;
  std::deque<Grid*> requests_;
  std::size_t idle_ = 0;
};

void Grid::run() {
  work();
  immortal<Pool>().await_helpers(*this);
}

void Grid::work() {
  std::uint64_t rank = next_group_++;
  if (rank >= group_count()) return;
  // Each thread wakes one more, so a short kernel ends before it has woken many.
  immortal<Pool>().request_helper(*this);
  WorkGroup& group = WorkGroup::of_this_thread();
  group.join(*this);
  for (; rank < group_count(); rank = next_group_++) {
    group.run(rank);
    if (cooperative_) some_group_ended_ = true;
  }
}

void Grid::sync() {
  const std::uint64_t goal = (arrivals_++ / group_count() + 1) * group_count();
  for (;;) {
    // Read first: a work-group that passed this barrier and then ended has arrived.
    const bool ended = some_group_ended_;
    if (arrivals_ >= goal) return;
    if (ended) trap("waits at a grid sync, but another work-group has ended");
    pause();
  }
}

}  // namespace anyshmem::detail::cpu
