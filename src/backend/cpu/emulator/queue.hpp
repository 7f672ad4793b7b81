#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace anyshmem::detail::cpu {

using Work = std::function<void()>;

/// Runs work in order on a thread of its own. The thread starts with the first work, and ends when
/// the queue is destroyed and the work is done; nothing waits for it at exit.
class Queue {
  struct State;

 public:
  /// A place in a queue, reached when all work before it is done. The default one always is.
  class Point {
   public:
    Point() = default;
    [[nodiscard]] bool reached() const;

   private:
    friend Queue;
    void wait() const;
    Point(std::shared_ptr<State> state, std::uint64_t count)
        : state_(std::move(state)), count_(count) {}

    std::shared_ptr<State> state_;
    std::uint64_t count_ = 0;
  };

  Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// `work` may be empty. Returns the point just past it.
  Point push(Work work, std::vector<Point> after);
  [[nodiscard]] Point end() const;

  /// Returns when all are reached. Work that would wait for its own end fails the process instead.
  static void wait(const std::vector<Point>& points);

 private:
  std::shared_ptr<State> state_;
};

}  // namespace anyshmem::detail::cpu
