// The queued calls that leave results in each block, so that an export can wait for just those.
// Waiting for their whole stream instead could mean waiting for a later signal_wait.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "gpu.hpp"

namespace anyshmem::python {

/// The GIL guards it. A block is known by its address.
class QueuedResults {
 public:
  /// Notes the call that was just queued on `stream`, unless a graph captured it.
  void add(Call call, const void* block, hipStream_t stream);

  /// Makes `consumer` wait for the block's results, and for all that `current` holds.
  void order(Call call, const void* block, hipStream_t current, hipStream_t consumer);
  /// Makes this thread wait for the block's results.
  void wait(Call call, const void* block);

  void forget(Call call, const void* block);
  void clear(Call call) noexcept;

 private:
  using Event = std::shared_ptr<std::remove_pointer_t<hipEvent_t>>;

  /// The event follows the stream's last noted call. The stream may be gone, so it is only
  /// compared.
  struct StreamEvent {
    hipStream_t stream;
    Event event;
  };

  static Event make_event(Call call);

  std::map<const void*, std::vector<StreamEvent>> events_;
};

}  // namespace anyshmem::python
