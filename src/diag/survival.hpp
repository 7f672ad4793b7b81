// Lets a job outlive a PE's death, if something in it can do without that PE. Thread-safe.
#pragma once

#include <span>

namespace anyshmem::detail::survival {

class Watcher {
 public:
  /// Is told of a death, and returns whether the job should go on.
  virtual bool outlives(int pe) = 0;
  /// Prints which PEs it has given up on since it was last asked.
  virtual void report() = 0;

 protected:
  ~Watcher() = default;
};

void watch(Watcher& watcher);
void forget(Watcher& watcher);

/// Tells all watchers. If any goes on, the PE counts as lost.
bool outlives(int pe);
void report();

bool has_lost_pe();
/// Fails the job if a call waits for any PE that is lost.
void require_alive(const char* call, std::span<const int> awaited);
/// Forgets the last job's losses.
void reset();

}  // namespace anyshmem::detail::survival
