#pragma once

#include <future>
#include <list>
#include <map>
#include <set>

#include "transport/transport.hpp"

namespace anyshmem::detail {

/// The commands that other threads have handed to the proxy past the rings, until they are
/// answered. Only the proxy's thread uses it.
class PeekQueue final : Listener {
 public:
  struct Peek {
    Command command;
    std::promise<ReplyValue> value;  ///< A write has none.
  };

  void add(Peek peek) { unsent_.push_back(std::move(peek)); }
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

  /// `take` works as Transport::submit. One that it refuses holds up only the later ones of its PE.
  void submit(const std::function<bool(const Command&, Waiter)>& take) {
    std::set<int> refused;
    for (auto peek = unsent_.begin(); peek != unsent_.end();) {
      if (!refused.contains(peek->command.pe) && submit(*peek, take)) {
        peek = unsent_.erase(peek);
      } else {
        refused.insert(peek++->command.pe);
      }
    }
  }

 private:
  bool submit(Peek& peek, const std::function<bool(const Command&, Waiter)>& take) {
    if (peek.command.opcode == Opcode::kWrite) return take(peek.command, {});
    unanswered_.emplace(++last_token_, std::move(peek.value));  // The answer may come at once.
    if (take(peek.command, {this, last_token_})) return true;
    peek.value = std::move(unanswered_.extract(last_token_).mapped());
    return false;
  }

  void done(std::uint64_t token, const ReplyValue& value) override {
    unanswered_.extract(token).mapped().set_value(value);
  }

  std::list<Peek> unsent_;
  std::map<std::uint64_t, std::promise<ReplyValue>> unanswered_;
  std::uint64_t last_token_ = 0;
};

}  // namespace anyshmem::detail
