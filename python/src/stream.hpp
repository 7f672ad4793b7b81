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

  /// Calls `function(call, arguments..., stream)`. Unless `can_queue`, this thread waits for the
  /// stream and then does the work itself.
  template <class Function, class... Arguments>
  void submit(bool can_queue, Function function, Arguments... arguments) const {
    if (!can_queue) synchronize();
    run(function, call_, arguments..., can_queue ? handle_ : ANYSHMEM_NO_STREAM);
  }

  /// The same for a call that leaves its result in a local array.
  template <class... Work>
  void submit_into(const Operand& result, Work... work) const {
    submit(result.can_queue(), work...);
    note_result(result);
  }

  /// The same for a call that only a stream can make. Where this thread was to do the work, it
  /// queues the call and waits for it.
  template <class Function, class... Arguments>
  void queue_into(const Operand& result, bool can_queue, Function function,
                  Arguments... arguments) const {
    const bool waits = !can_queue || handle_ == ANYSHMEM_NO_STREAM;
    const Stream used = handle_ == ANYSHMEM_NO_STREAM ? of_this_thread() : *this;
    if (waits) used.refuse_capture();
    run(function, call_, arguments..., used.handle_);
    waits ? used.synchronize() : note_result(result);
  }

  void note_result(const Operand& result) const;
  void synchronize() const;

 private:
  [[nodiscard]] Stream of_this_thread() const;
  void refuse_capture() const;

  Call call_;
  anyshmem_stream handle_ = ANYSHMEM_NO_STREAM;
};

/// Makes a consumer of `block` wait for the calls that are queued to leave results in it. The
/// consumer is a stream's handle, which also waits for the current stream, or else this thread.
void order_before(Call call, const Block& block, std::optional<std::uintptr_t> consumer);

void synchronize_device(Call call);

}  // namespace anyshmem::python
