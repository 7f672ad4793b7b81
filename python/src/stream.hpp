// Where a call runs: queued on a stream, or on the calling thread.
#pragma once

#include "errors.hpp"

namespace anyshmem::python {

/// The `stream` argument of a call.
class Stream {
 public:
  /// Raises before init.
  Stream(Call call, nb::handle argument);

  /// Calls `queue(stream)`; or `act()`, if there is no stream or the work cannot go on one.
  template <class Queue, class Act>
  void submit(Queue queue, Act act, bool can_queue = true) const {
    if (is_host_ || !can_queue) {
      on_host(act);
    } else {
      run([&] { queue(handle_); });
    }
  }

  /// Does the work on this thread, after what the stream holds.
  template <class Act>
  auto on_host(Act act) const {
    synchronize();
    return run(act);
  }

  void synchronize() const;

 private:
  Call call_;
  int gpu_;
  bool is_host_ = false;
  void* handle_ = nullptr;
};

void synchronize_device(Call call, int gpu);

}  // namespace anyshmem::python
