#include <deque>
#include <vector>

#include "transport/access_batch.hpp"
#include "transport/transport.hpp"

namespace anyshmem::detail {
namespace {

class LocalTransport final : public Transport {
 public:
  LocalTransport(const TransportConfig& config, Transport* rest)
      : config_(config), access_(*config.access), rest_(rest) {
    for (int pe = 0; pe < config.n_pes; ++pe) {
      mapped_.push_back(static_cast<char>(config.mapped(pe)));
      if (mapped_.back() == 0 && rest == nullptr) {
        throw Error("PE ", pe, " is not mapped, and the proxy has no network to reach it by");
      }
    }
  }

  bool submit(const Command& command, Waiter waiter) override {
    if (names_pe(command) && mapped_[command.pe] == 0) return rest_->submit(command, waiter);
    return submit_here(command, waiter);
  }

  bool progress() override {
    complete_phase();
    return rest_ != nullptr && rest_->progress();
  }

  [[nodiscard]] bool busy() const override { return rest_ != nullptr && rest_->busy(); }
  bool close() override { return rest_ == nullptr || rest_->close(); }

 private:
  struct Unflushed {
    Waiter waiter;
    ReplyValue value{};
  };

  /// Out of line, so that the commands that only pass through cost a jump.
  [[gnu::noinline]] bool submit_here(const Command& command, Waiter waiter) {
    if (command.opcode == Opcode::kFence) {
      access_.fence();
    } else if (command.opcode == Opcode::kQuiet) {
      complete_phase();
    } else {
      apply(command, waiter);
      return true;
    }
    if (rest_ != nullptr && !names_pe(command)) return rest_->submit(command, waiter);
    waiter.finish();
    return true;
  }

  void apply(const Command& command, Waiter waiter) {
    std::byte* const place = config_.locate(command.pe, command.offset, extent(command));
    if (place == nullptr) {
      throw Error("an operation on ", describe_place(command.offset, extent(command)), " of PE ",
                  command.pe, " is out of bounds");
    }
    if (command.ordered) access_.fence();
    std::uint64_t* value =
        waiter ? unflushed_.emplace_back(Unflushed{waiter}).value.data() : nullptr;
    const ReplyValue words{command.a, command.b};
    switch (command.opcode) {
      case Opcode::kWrite: access_->write(place, words.data(), command.bytes); break;
      case Opcode::kRead:
        if (waiter) access_->copy(value, place, command.bytes);
        break;
      case Opcode::kPut: access_->copy(place, local_address(command), command.b); break;
      case Opcode::kGet: access_->copy(local_address(command), place, command.b); break;
      default:
        access_->atomic(place, {command.op, command.bytes, bool{waiter}, command.a, command.b},
                        value);
    }
  }

  void complete_phase() {
    access_.flush();
    for (const Unflushed& reply : unflushed_) reply.waiter.finish(reply.value);
    unflushed_.clear();
  }

  const TransportConfig& config_;
  AccessBatch access_;
  Transport* rest_;
  std::vector<char> mapped_;
  std::deque<Unflushed> unflushed_;  ///< The DeviceAccess holds pointers into it.
};

}  // namespace

std::unique_ptr<Transport> make_local_transport(const TransportConfig& config, Transport* rest) {
  return std::make_unique<LocalTransport>(config, rest);
}

}  // namespace anyshmem::detail
