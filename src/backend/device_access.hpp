#pragma once

#include <anyshmem/abi/command.hpp>

#include <cstddef>
#include <cstdint>

namespace anyshmem::detail {

/// How one host thread reads and writes memory that may belong to a GPU.
///
/// Operations may be queued, and are unordered among themselves, until fence() or flush(). Atomics
/// are atomic against those of kernels, and those on one address keep their order. An aligned write
/// of up to 8 bytes is never torn. Failures throw Error.
class DeviceAccess {
 public:
  virtual ~DeviceAccess() = default;

  /// True if every address is plain host memory, so that MPI may use it in place. Operations then
  /// take effect at once.
  [[nodiscard]] virtual bool is_host() const = 0;

  /// Whether the program has reset the GPU, whose memory and kernels are then gone.
  [[nodiscard]] virtual bool was_reset() const { return false; }

  /// Writes up to kInlineBytes to a window. `from` is host memory, and free again on return.
  virtual void write(std::byte* to, const void* from, std::size_t bytes) = 0;

  /// Copies between any two kinds of memory. Both must stay untouched until flush().
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  /// `address` is in a window. `*old`, unless null, is set by the time flush() returns.
  virtual void atomic(std::byte* address, const Atomic& atomic, std::uint64_t* old) = 0;

  /// Earlier operations take effect before later ones.
  virtual void fence() = 0;

  /// Completes all operations. It costs some microseconds on a GPU, so batch before it.
  virtual void flush() = 0;

  /// Lets all operations complete with no further call. It may wait for them, as flush() does.
  virtual void submit() { flush(); }

  /// Makes what a network card has written to the device's memory visible to running kernels.
  virtual void flush_network_writes() {}

  /// Makes a page-aligned staging buffer fast to copy to and from, while this object lives.
  virtual void pin(void* buffer, std::size_t bytes) = 0;
};

}  // namespace anyshmem::detail
