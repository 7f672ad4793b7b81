// The interface through which the proxy carries out commands.
#pragma once

#include <array>
#include <chrono>

#include "backend/device_access.hpp"
#include "transport/network.hpp"

namespace anyshmem::detail {

/// What the pointers point at must outlive the Proxy. The proxy's thread calls the functions.
struct TransportConfig {
  int my_pe = 0;
  int n_pes = 1;
  Bootstrap* bootstrap = nullptr;  ///< Used only while the Proxy is constructed.
  Network* network = nullptr;      ///< May be null if every PE is mapped.
  DeviceAccess* access = nullptr;  ///< Used by the proxy's thread alone.

  /// Where a place in this PE or a mapped one lies here; null unless all `bytes` are in bounds.
  std::function<std::byte*(int pe, std::uint64_t offset, std::uint64_t bytes)> locate;
  /// Whether the DeviceAccess can do everything to a PE, atomics included. Asked once for each.
  std::function<bool(int pe)> mapped;
  /// Optional. Whether a place is of a kind that no PE exposes for RMA, so that none need be asked.
  std::function<bool(std::uint64_t offset)> is_never_exposed;

  /// Optional. `name` is a literal, and the times are those of std::chrono::steady_clock.
  std::function<void(const char* name, int pe, std::uint64_t bytes, std::uint64_t start_ns,
                     std::uint64_t end_ns)>
      on_work;

  [[nodiscard]] std::uint64_t trace_clock() const {
    if (!on_work) return 0;
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  void trace(const char* name, int pe, std::uint64_t bytes, std::uint64_t start) const {
    if (on_work) on_work(name, pe, bytes, start, trace_clock());
  }
};

using ReplyValue = std::array<std::uint64_t, 2>;

class Listener {
 public:
  /// May come from inside any call to a Transport, so it must not call one.
  virtual void done(std::uint64_t token, const ReplyValue& value) = 0;

 protected:
  ~Listener() = default;
};

/// Who gets a command's reply, if anyone does.
struct Waiter {
  Listener* listener = nullptr;
  std::uint64_t token = 0;

  explicit operator bool() const { return listener != nullptr; }
  void finish(const ReplyValue& value = {}) const {
    if (listener != nullptr) listener->done(token, value);
  }
};

/// Carries out commands. Transports stack: each handles some commands and passes on the rest.
/// Failures throw Error.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Takes a well-formed command, or returns false to be asked again after progress(). A quiet that
  /// names a PE need complete only the commands to that PE. Those that name none finish in the
  /// order in which they were taken.
  virtual bool submit(const Command& command, Waiter waiter) = 0;

  /// Sends off what was submitted, and serves the peers. Returns whether anything happened.
  virtual bool progress() = 0;

  /// Whether work is under way that a sleep would hold up.
  [[nodiscard]] virtual bool busy() const = 0;

  /// Collective, after the last quiet. Called between calls of progress() until it returns true.
  virtual bool close() = 0;
};

/// A fence, or a quiet for one PE or for all.
inline Command bare_command(Opcode opcode, int pe = -1) {
  Command command{};
  command.opcode = opcode;
  command.pe = pe;
  return command;
}

/// Whether a command concerns one PE only.
inline bool names_pe(const Command& command) {
  return command.opcode != Opcode::kFence && (command.opcode != Opcode::kQuiet || command.pe >= 0);
}

inline std::byte* local_address(const Command& command) {
  return reinterpret_cast<std::byte*>(command.a);
}

/// How many bytes of its target a command touches.
inline std::uint64_t extent(const Command& command) {
  return command.opcode == Opcode::kPut || command.opcode == Opcode::kGet ? command.b
                                                                          : command.bytes;
}

/// Says where an offset lies, for messages.
[[gnu::cold, gnu::noinline]] inline std::string describe_place(std::uint64_t offset,
                                                               std::uint64_t bytes) {
  return concat(bytes, " bytes at offset ", offset & ~kHostWindow, " of the ",
                (offset & kHostWindow) != 0 ? "host window" : "heap");
}

/// A range of a PE's windows that peers may reach by RMA. It is empty if there is none.
struct ExposedPiece {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  RemoteMemory::Key key{};
};

/// Sends batched messages to any PE, and serves those that arrive. It also carries what an RMA
/// transport above it has to say to its peers; those calls return false as submit() does.
class MessageTransport : public Transport {
 public:
  /// From then on, a peer that never answers holds nothing that the others need. A command that is
  /// refused may have begun, so it must be the next of its size that is submitted for its PE.
  virtual void isolate_peers() = 0;

  /// Says how to answer the peers that ask for the piece at an offset.
  virtual void serve_pieces(std::function<ExposedPiece(std::uint64_t offset)> find) = 0;
  /// `answer` is set by the time `waiter` finishes.
  virtual bool ask_for_piece(int pe, std::uint64_t offset, ExposedPiece& answer, Waiter waiter) = 0;
  /// Has the PE make what the network has written visible to its kernels, before later commands.
  virtual bool announce_writes(int pe) = 0;
};

std::unique_ptr<MessageTransport> make_message_transport(const TransportConfig& config,
                                                         Channel& channel);

/// Applies commands to mapped PEs through the DeviceAccess. `rest` may be null if all are mapped.
std::unique_ptr<Transport> make_local_transport(const TransportConfig& config, Transport* rest);

}  // namespace anyshmem::detail
