// Where a call runs: queued on a stream, or on the calling thread.
#pragma once

#include <optional>

#include "operand.hpp"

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

  /// The same for a call that leaves its result in a local array.
  template <class Queue, class Act>
  void submit_into(const Operand& result, Queue queue, Act act) const {
    submit(queue, act, result.can_queue());
    note_result(result);
  }

  /// Does the work on this thread, after what the stream holds.
  template <class Act>
  auto on_host(Act act) const {
    synchronize();
    return run(act);
  }

  void synchronize() const;

 private:
  void note_result(const Operand& result) const;

  Call call_;
  int gpu_;
  bool is_host_ = false;
  void* handle_ = nullptr;
};

/// Makes a consumer of `block` wait for the calls that are queued to leave results in it. The
/// consumer is a stream's handle, which also waits for the current stream, or else this thread.
void order_before(Call call, const Block& block, std::optional<std::uintptr_t> consumer);

void synchronize_device(Call call);

}  // namespace anyshmem::python
