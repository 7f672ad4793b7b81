// The floor for the UCX transport: what a program gets from UCX alone, between two processes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace bench {

class PlainUcx {
 public:
  using Bytes = std::vector<char>;
  /// Gives the other process these bytes, and returns its own. It is a barrier too.
  using Swap = std::function<Bytes(const Bytes&)>;

  /// Collective. UCX is set up by its own variables alone. Failures throw.
  explicit PlainUcx(Swap swap);
  ~PlainUcx();

  /// Collective. Each round is a message of 8 bytes there and back, whose value is checked.
  void ping_pong(bool serves, int rounds);

  /// Collective. Registers two buffers of `bytes`, and returns false if UCX cannot use their
  /// memory.
  bool expose(void* source, void* dest, std::size_t bytes, bool is_gpu_memory);
  /// Collective. One process puts its source into the other's dest, and flushes each time.
  void put(bool serves, int rounds);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bench
