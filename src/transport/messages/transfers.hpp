#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "transport/messages/link.hpp"
#include "transport/messages/record.hpp"

namespace anyshmem::detail::messages {

/// Large messages in flight: in place in host memory, else each through a staging buffer, so that
/// the copies of some overlap the sending of others.
///
/// Origin and Target have one each. An origin starts its half before it asks for the other, so a
/// target's transfers finish without help, and then so do the origins'. With one pool for both, two
/// PEs could fill theirs with halves that the other has no room to match.
class Transfers {
 public:
  using Done = std::function<void()>;

  Transfers(Link& link, Owner owner);

  [[nodiscard]] std::size_t max_bytes() const;
  [[nodiscard]] bool full() const { return vacant_.empty(); }
  [[nodiscard]] bool idle() const { return vacant_.size() == slots_.size(); }

  /// `done` is called once the memory is free again, or holds the data.
  void send(int pe, Tag tag, std::span<std::byte> from, Done done);
  void receive(int pe, Tag tag, std::span<std::byte> to, Done done);

  void completed(std::size_t index, std::size_t bytes);
  /// Returns whether any transfer was waiting for that.
  bool access_flushed();

 private:
  struct Slot {
    int pe = 0;
    Tag tag{};
    bool sends = false;
    std::span<std::byte> memory;
    Done done;
    std::uint64_t start = 0;
  };

  std::size_t claim(Slot slot);
  /// What the network reads or writes.
  [[nodiscard]] std::span<std::byte> buffer(std::size_t index) const;
  void post(std::size_t index);
  void finish(std::size_t index);

  Link& link_;
  Owner owner_;
  std::array<Slot, 12> slots_;
  std::span<std::byte> staging_;
  std::vector<std::size_t> vacant_;
  std::vector<std::size_t> copying_;
};

}  // namespace anyshmem::detail::messages
