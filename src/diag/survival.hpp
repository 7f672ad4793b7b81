// Lets a job outlive the loss of a PE, if something in it can do without that PE. Thread-safe.
#pragma once

#include <functional>
#include <span>
#include <string>

namespace anyshmem::detail::survival {

class Watcher {
 public:
  /// Is told of a loss, and returns whether the job should go on.
  virtual bool outlives(int pe) = 0;
  /// Prints which PEs it has given up on since it was last asked.
  virtual void report() = 0;
  /// Whether it is doing without some PE, which then may never answer again.
  [[nodiscard]] virtual bool misses_pe() const = 0;

 protected:
  ~Watcher() = default;
};

void watch(Watcher& watcher);
void forget(Watcher& watcher);

/// It is called once for each PE that is lost.
void set_loss_hook(std::function<void(int pe)> hook);

/// Tells all watchers. If any goes on, the PE counts as lost, and a line says so with the `detail`.
/// The `fate` follows the PE's name in a sentence, as "has died" does.
bool outlives(int pe, const std::string& fate, const std::string& detail = "");
/// The PE has finalized without waiting for this one, because it misses some PE. It counts as lost.
void note_departure(int pe);
/// For a watcher that goes while it misses a PE.
void note_missing_pe();
/// Says that a put or an atomic of the program cannot reach a PE that is lost.
void report_dropped(int pe);
/// Has the next report() fail the job, since `reader` needs data from a PE that is lost.
void note_lost_read(int reader, int pe);
void report();

bool has_lost_pe();
bool is_lost(int pe);
/// Is empty unless the PE is lost.
std::string fate_of(int pe);
/// Whether any PE is lost, or missed by a watcher.
bool misses_pe();
/// Fails the job if a call waits for any PE that is lost.
void require_alive(const char* call, std::span<const int> awaited);

/// Runs a step that waits for all PEs, but leaves it as soon as one is lost. Returns whether the
/// step has ended.
bool unless_pe_is_lost(const std::function<void()>& step);
/// A host thread's wait calls this, and so leaves such a step.
void leave_optional_step();

/// Forgets the last job's losses.
void reset();

}  // namespace anyshmem::detail::survival
