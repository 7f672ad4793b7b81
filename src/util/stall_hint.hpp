// Lets any part of the library add what it knows to the report of a stalled wait.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <utility>

#include "util/per_thread.hpp"

namespace anyshmem::detail {

/// While it lives, any thread that reports a stall or a timeout asks it for a sentence, with no
/// full stop. An empty one is left out. It must not block.
class StallHint {
 public:
  using Ask = std::function<std::string()>;

  explicit StallHint(Ask ask) {
    const std::scoped_lock lock(hints().mutex);
    entry_ = hints().all.insert(hints().all.end(), std::move(ask));
  }
  StallHint(const StallHint&) = delete;
  StallHint& operator=(const StallHint&) = delete;
  ~StallHint() {
    const std::scoped_lock lock(hints().mutex);
    hints().all.erase(entry_);
  }

  /// The sentences, each after a full stop that ends the one before.
  static std::string gather() {
    const std::scoped_lock lock(hints().mutex);
    std::string text;
    for (const Ask& ask : hints().all) {
      const std::string hint = ask();
      if (!hint.empty() && text.find(hint) == std::string::npos) text += ". " + hint;
    }
    return text;
  }

 private:
  struct Hints {
    std::mutex mutex;
    std::list<Ask> all;
  };

  static Hints& hints() { return per_process<Hints>(); }

  std::list<Ask>::iterator entry_;
};

}  // namespace anyshmem::detail
