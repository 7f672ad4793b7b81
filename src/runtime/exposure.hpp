#pragma once

#include <initializer_list>
#include <mutex>

#include "backend/platform.hpp"
#include "memory/backing.hpp"
#include "memory/space.hpp"
#include "proxy/proxy.hpp"

namespace anyshmem::detail {

/// Keeps what the proxy exposes for RMA in step with the windows' memory. Thread-safe.
///
/// A network that takes few ranges gets the heap's chunks, which are few and stay. An elastic one
/// gets the pieces that blocks use, and gives each up before its memory is returned.
class Exposure {
 public:
  explicit Exposure(Platform& platform) : platform_(platform) {}

  /// These make the callbacks of a space's arena and heap, which do nothing until start().
  OnCommit of_arena(const Space& space);
  OnCommit of_heap_chunks(const Space& space);
  PieceEvents of_heap_pieces(const Space& space);

  /// Catches up with the arenas. The heap must still be empty.
  void start(Proxy& proxy, std::initializer_list<const Space*> spaces);
  /// Must come before the proxy's end, since the heap has a thread that returns memory.
  void stop();

  /// Beside a GPU the host's window is left out, so that all that is exposed is of one kind.
  [[nodiscard]] bool covers(std::uint64_t offset) const {
    return (offset & kHostWindow) == 0 || !platform_.facts().is_gpu;
  }

 private:
  void expose(const Space& space, Chunk chunk);

  Platform& platform_;
  std::mutex mutex_;
  Proxy* proxy_ = nullptr;
  bool is_elastic_ = false;  ///< Set before the program can allocate.
  bool has_warned_ = false;
};

}  // namespace anyshmem::detail
