// A Channel between PEs that share host memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <optional>
#include <utility>

#include "transport/network.hpp"
#include "util/mapping.hpp"

namespace anyshmem::detail {

/// A stream of bytes from one thread to another. It starts zeroed.
class Pipe {
 public:
  static constexpr std::size_t kBytes = 256 << 10;

  /// Each moves as much as it can, and returns how much that was.
  std::size_t write(std::span<const std::byte> from) {
    const std::uint64_t at = written_.load(std::memory_order_relaxed);
    const auto part =
        from.first(run(at, kBytes - (at - read_.load(std::memory_order_acquire)), from.size()));
    std::ranges::copy(part, &data_[at % kBytes]);
    if (!part.empty()) written_.store(at + part.size(), std::memory_order_release);
    return part.size();
  }
  std::size_t read(std::span<std::byte> to) {
    const std::uint64_t at = read_.load(std::memory_order_relaxed);
    const std::size_t bytes = run(at, written_.load(std::memory_order_acquire) - at, to.size());
    std::copy_n(&data_[at % kBytes], bytes, to.begin());
    if (bytes != 0) read_.store(at + bytes, std::memory_order_release);
    return bytes;
  }

  [[nodiscard]] bool is_empty() const {
    return written_.load(std::memory_order_relaxed) == read_.load(std::memory_order_relaxed);
  }

 private:
  /// Short steps let the two ends copy at the same time.
  static std::size_t run(std::uint64_t at, std::size_t available, std::size_t wanted) {
    return std::min({available, wanted, kBytes - at % kBytes, kBytes / 4});
  }

  alignas(128) std::atomic<std::uint64_t> written_;
  alignas(128) std::atomic<std::uint64_t> read_;
  alignas(128) std::array<std::byte, kBytes> data_;
};

/// What one PE receives from one other. Each tag has a pipe, so that a message that nobody has
/// asked for yet holds up no other kind.
struct PipeSet {
  std::array<Pipe, Channel::kTags> pipes;
  alignas(128) std::atomic<std::uint64_t> barriers;  ///< How many the sender has entered.
};

/// A message travels as its length, and then its bytes.
class PipeChannel final : public Channel {
 public:
  /// For each PE: our PipeSet in that PE's memory, and that PE's PipeSet in ours.
  struct Ends {
    std::shared_ptr<PipeSet> to;
    std::shared_ptr<PipeSet> from;
  };

  explicit PipeChannel(const std::vector<Ends>& peers) {
    for (const Ends& ends : peers) peers_.push_back({ends});
  }

  std::span<std::byte> allocate(std::size_t bytes) override {
    return {memory_.emplace_back(map_zeroed(bytes)).get(), bytes};
  }

  void send(int pe, int tag, std::span<const std::byte> from, std::uint64_t cookie) override {
    peers_.at(pe).sending.at(tag).push_back({from, cookie, from.size()});
    push(pe, tag);
  }

  void receive(int pe, int tag, std::span<std::byte> to, std::uint64_t cookie) override {
    posted_.at(tag).push_back({pe, to, cookie});
  }

  void barrier(std::uint64_t cookie) override {
    barrier_ = cookie;
    ++barriers_;
    for (Peer& peer : peers_) peer.ends.to->barriers.store(barriers_, std::memory_order_release);
  }

  void poll(std::vector<Event>& events) override {
    // A different PE goes first each time, so that none takes all the receives.
    first_ = (first_ + 1) % int(peers_.size());
    for (int k = 0; k < int(peers_.size()); ++k) {
      for (int tag = 0; tag < kTags; ++tag) {
        push((first_ + k) % int(peers_.size()), tag);
        pull((first_ + k) % int(peers_.size()), tag);
      }
    }
    const auto has_entered = [&](const Peer& peer) {
      return peer.ends.from->barriers.load(std::memory_order_acquire) >= barriers_;
    };
    if (barrier_ && std::ranges::all_of(peers_, has_entered)) {
      done_.push_back({*std::exchange(barrier_, std::nullopt), kAnyPe, 0});
    }
    events.insert(events.end(), done_.begin(), done_.end());
    done_.clear();
  }

 private:
  static constexpr std::size_t kHeader = sizeof(std::uint64_t);

  struct Send {
    std::span<const std::byte> from;
    std::uint64_t cookie;
    std::uint64_t length;
    std::size_t moved = 0;  ///< Of the header and the bytes together.
  };
  struct Receive {
    int pe;
    std::span<std::byte> to;
    std::uint64_t cookie;
    std::uint64_t length = 0;
    std::size_t moved = 0;
  };
  struct Peer {
    Ends ends;
    std::array<std::deque<Send>, kTags> sending{};
    std::array<std::optional<Receive>, kTags> receiving{};
  };

  void push(int pe, int tag) {
    Pipe& pipe = peers_[pe].ends.to->pipes[tag];
    for (std::deque<Send>& queue = peers_[pe].sending[tag]; !queue.empty(); queue.pop_front()) {
      Send& message = queue.front();
      while (message.moved < kHeader + message.length) {
        const std::size_t bytes =
            pipe.write(message.moved < kHeader
                           ? std::as_bytes(std::span(&message.length, 1)).subspan(message.moved)
                           : message.from.subspan(message.moved - kHeader));
        if (bytes == 0) return;
        message.moved += bytes;
      }
      done_.push_back({message.cookie, pe, 0});
    }
  }

  void pull(int pe, int tag) {
    Pipe& pipe = peers_[pe].ends.from->pipes[tag];
    for (std::optional<Receive>& message = peers_[pe].receiving[tag]; !pipe.is_empty();) {
      if (!message) message = match(pe, tag);
      if (!message) return;
      message->moved += pipe.read(
          message->moved < kHeader
              ? std::as_writable_bytes(std::span(&message->length, 1)).subspan(message->moved)
              : message->to.first(message->length).subspan(message->moved - kHeader));
      if (message->moved >= kHeader && message->length > message->to.size()) {
        throw Error("PE ", pe, " has sent ", message->length, " bytes where ", message->to.size(),
                    " were expected");
      }
      if (message->moved < kHeader + message->length) continue;
      done_.push_back({message->cookie, pe, message->length});
      message.reset();
    }
  }

  std::optional<Receive> match(int pe, int tag) {
    std::deque<Receive>& posted = posted_[tag];
    const auto found = std::ranges::find_if(
        posted, [&](const Receive& each) { return each.pe == pe || each.pe == kAnyPe; });
    if (found == posted.end()) return std::nullopt;
    const Receive taken = *found;
    posted.erase(found);
    return taken;
  }

  std::vector<Peer> peers_;
  std::array<std::deque<Receive>, kTags> posted_;
  std::vector<Event> done_;
  std::vector<Mapping<>> memory_;
  std::optional<std::uint64_t> barrier_;  ///< The cookie of the one that is under way.
  std::uint64_t barriers_ = 0;
  int first_ = 0;
};

}  // namespace anyshmem::detail
