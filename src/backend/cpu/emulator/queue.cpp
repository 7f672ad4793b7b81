#include "queue.hpp"

#include "failure.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail::cpu {
namespace {

/// Kernels' `__shared__` arrays would otherwise fill the stacks of the program's own threads too.
[[gnu::constructor]] void make_room_for_shared_arrays() { ThreadAttributes().make_default(); }

}  // namespace

struct Queue::State {
  struct Task {
    Work work;
    std::vector<Point> after;
  };

  static void start(const std::shared_ptr<State>& state) {
    try {
      LibraryThread("hip stream", [state] { state->serve(); }).detach();
    } catch (const Error& error) {
      fail(error.what());  // An error code could not name the limit, and a launch returns none.
    }
  }

  void serve() {
    served_here = this;
    std::unique_lock lock(mutex);
    for (;;) {
      pushed.wait(lock, [&] { return closed || !tasks.empty(); });
      if (tasks.empty()) return;
      {
        const Task task = std::move(tasks.front());
        tasks.pop_front();
        lock.unlock();
        run(task);
      }
      lock.lock();
      if (++done >= awaited) {
        awaited = UINT64_MAX;
        advanced.notify_all();
      }
    }
  }

  static void run(const Task& task) {
    wait(task.after);
    try {
      if (task.work) task.work();
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

  static inline thread_local const State* served_here = nullptr;

  std::mutex mutex;
  std::condition_variable pushed;
  std::condition_variable advanced;
  std::deque<Task> tasks;
  std::uint64_t count = 0;
  std::atomic<std::uint64_t> done = 0;
  std::uint64_t awaited = UINT64_MAX;  ///< The nearest point that a thread sleeps on.
  bool closed = false;
};

bool Queue::Point::reached() const { return !state_ || state_->done >= count_; }

void Queue::Point::wait() const {
  if (reached()) return;
  std::unique_lock lock(state_->mutex);
  while (!reached()) {
    state_->awaited = std::min(state_->awaited, count_);
    state_->advanced.wait(lock);
  }
}

void Queue::wait(const std::vector<Point>& points) {
  // All are checked first, since an earlier one may depend on this queue too.
  for (const Point& point : points) {
    if (point.state_.get() == State::served_here && !point.reached()) {
      fail(
          "a stream waits for itself: a host function, or the destructor of a kernel's argument, "
          "makes a HIP call that synchronizes, such as hipFree");
    }
  }
  for (const Point& point : points) point.wait();
}

Queue::Queue() : state_(std::make_shared<State>()) {}

Queue::~Queue() {
  const std::lock_guard lock(state_->mutex);
  state_->closed = true;
  state_->pushed.notify_one();
}

Queue::Point Queue::push(Work work, std::vector<Point> after) {
  std::unique_lock lock(state_->mutex);
  if (state_->count == 0) State::start(state_);
  state_->tasks.push_back({std::move(work), std::move(after)});
  Point point(state_, ++state_->count);
  lock.unlock();
  state_->pushed.notify_one();
  return point;
}

Queue::Point Queue::end() const {
  const std::lock_guard lock(state_->mutex);
  return {state_, state_->count};
}

}  // namespace anyshmem::detail::cpu
