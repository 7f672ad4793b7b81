#pragma once

#include <cstdint>
#include <vector>

#include "transport/transport.hpp"

namespace anyshmem::detail::messages {

/// Finishes each quiet once the operations that began before it have ended, in whatever order.
class Epochs {
 public:
  /// Returns the operation's epoch: the work between two quiets.
  std::uint64_t begin() {
    ++pending_;
    return first_ + closed_.size();
  }

  void end(std::uint64_t epoch) {
    if (epoch - first_ == closed_.size()) {
      --pending_;
    } else if (--closed_[epoch - first_].pending == 0) {
      finish_quiets();
    }
  }

  void quiet(Waiter waiter) {
    closed_.push_back({pending_, waiter});
    pending_ = 0;
    finish_quiets();
  }

 private:
  struct Closed {
    std::size_t pending;
    Waiter quiet;
  };

  void finish_quiets() {
    auto epoch = closed_.begin();
    for (; epoch != closed_.end() && epoch->pending == 0; ++epoch, ++first_) epoch->quiet.finish();
    closed_.erase(closed_.begin(), epoch);
  }

  std::vector<Closed> closed_;
  std::uint64_t first_ = 0;
  std::size_t pending_ = 0;  ///< Of the epoch that has no quiet yet.
};

}  // namespace anyshmem::detail::messages
