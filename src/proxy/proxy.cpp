#include "proxy/proxy.hpp"

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <stop_token>
#include <tuple>
#include <utility>

#include "proxy/idle_backoff.hpp"
#include "proxy/ring_reader.hpp"
#include "transport/rma/rma_transport.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail {

class Proxy::Worker final : Listener {
 public:
  Worker(ProxyConfig config, std::atomic<bool>& asleep)
      : config_(std::move(config)), backoff_(asleep, config_.shares_core, config_.poll_s) {
    if (config_.network != nullptr) open_network();
    std::future<void> started = started_.get_future();
    thread_ = LibraryThread("anyshmem-proxy", [this] { run(stop_.get_token()); });
    started.get();
  }

  ~Worker() { abandon(); }

  void interrupt_sleep() noexcept { backoff_.interrupt(); }
  [[nodiscard]] bool is_this_thread() const { return thread_.is_current(); }

  [[nodiscard]] ExposedMemory* exposed() const { return rma_ ? &rma_->exposed() : nullptr; }
  [[nodiscard]] bool is_elastic() const { return memory_ && memory_->traits().is_elastic; }

  std::future<ReplyValue> send_ahead(const Command& command) {
    if (command.pe < 0 || command.pe >= config_.n_pes) throw Error("there is no PE ", command.pe);
    std::future<ReplyValue> value;
    {
      const std::scoped_lock lock(peek_mutex_);
      value = new_peeks_.emplace_back(Peek{command, {}}).value.get_future();
      has_new_peeks_.store(true, std::memory_order_relaxed);
    }
    backoff_.interrupt();
    return value;
  }

  void close() {
    // Pairs with run(): the proxy then sees every ticket.
    closing_.store(true, std::memory_order_release);
    backoff_.interrupt();
    const std::shared_future<void> ended = ended_future_;
    if (ended.wait_for(config_.close_timeout) != std::future_status::ready) {
      abandon();
      throw PeerLost("the proxies of the other PEs did not finish within ",
                     config_.close_timeout.count(), " s");
    }
    ended.get();
  }

  void abandon() noexcept {
    stop_.request_stop();
    backoff_.interrupt();
  }

 private:
  enum class Phase : std::uint8_t { kOpen, kQuieting, kLeaving };
  static constexpr std::uint64_t kLastQuiet = 0;  ///< Other tokens are peeks.

  struct Peek {
    Command command;
    std::promise<ReplyValue> value;
  };

  /// Runs on the caller's thread, because a network may not allow another until it has been asked.
  /// Without remote memory, puts and gets travel as messages.
  void open_network() {
    Network& network = *config_.network;
    channel_ = network.open_channel();
    if (config_.access->is_host() || network.reaches_gpu_memory()) {
      memory_ = network.open_remote_memory();
    }
  }

  /// Runs on the proxy's thread, because the DeviceAccess allows no other.
  void stack_transports() {
    if (channel_) messages_ = make_message_transport(config_, *channel_);
    if (memory_) rma_ = std::make_unique<RmaTransport>(config_, *memory_, *messages_);
    local_ =
        make_local_transport(config_, rma_ ? static_cast<Transport*>(rma_.get()) : messages_.get());
    if (config_.chaos_seed) chaos_ = make_chaos_transport(config_, *local_);
    for (const RingAddress& ring : config_.rings) {
      readers_.emplace_front(config_, ring, readers_.empty() ? nullptr : &readers_.back());
    }
  }

  void run(const std::stop_token& stop) {
    try {
      stack_transports();
    } catch (...) {
      started_.set_exception(std::current_exception());
      return;
    }
    started_.set_value();
    try {
      Transport& top = chaos_ ? *chaos_ : *local_;
      while (!closing_.load(std::memory_order_acquire) || !try_close(top)) {
        if (stop.stop_requested()) throw Error("the proxy was stopped by an earlier failure");
        pass(top);
      }
      ended_.set_value();
    } catch (const std::exception& error) {
      if (!stop.stop_requested() && config_.on_error) config_.on_error(error);
      ended_.set_exception(std::current_exception());
    }
  }

  void pass(Transport& top) {
    if (has_new_peeks_.load(std::memory_order_relaxed)) take_peeks();
    submit_peeks();
    std::uint64_t commands = 0;
    bool busy = false;
    for (RingReader& reader : readers_) {
      commands += reader.read(top);
      busy = busy || reader.busy();
    }
    if (top.progress() || commands != 0) {
      backoff_.reset();
    } else {
      backoff_.pause(busy || top.busy());
    }
  }

  bool try_close(Transport& top) {
    if (phase_ == Phase::kLeaving) return top.close();
    if (phase_ == Phase::kOpen && std::ranges::all_of(readers_, &RingReader::drained)) {
      phase_ = Phase::kQuieting;
      if (!top.submit(bare_command(Opcode::kQuiet), {this, kLastQuiet})) phase_ = Phase::kOpen;
    }
    return false;
  }

  /// Submitting may block in the network, so it must not hold the lock that a stall report needs.
  void take_peeks() {
    const std::scoped_lock lock(peek_mutex_);
    std::ranges::move(new_peeks_, std::back_inserter(taken_peeks_));
    new_peeks_.clear();
    has_new_peeks_.store(false, std::memory_order_relaxed);
  }

  void submit_peeks() {
    // After the last quiet, nothing would wait for the answer.
    for (; !taken_peeks_.empty() && phase_ == Phase::kOpen; taken_peeks_.pop_front()) {
      Peek& peek = taken_peeks_.front();
      const bool reads = peek.command.opcode == Opcode::kRead;
      if (!local_->submit(peek.command, reads ? Waiter{this, last_peek_ + 1} : Waiter{})) return;
      if (reads) peeks_.emplace(++last_peek_, std::move(peek.value));
    }
  }

  void done(std::uint64_t token, const ReplyValue& value) override {
    if (token == kLastQuiet) {
      phase_ = Phase::kLeaving;
    } else {
      peeks_.extract(token).mapped().set_value(value);
    }
  }

  const ProxyConfig config_;
  IdleBackoff backoff_;
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<RemoteMemory> memory_;
  std::unique_ptr<MessageTransport> messages_;
  std::unique_ptr<RmaTransport> rma_;
  std::unique_ptr<Transport> local_;
  std::unique_ptr<Transport> chaos_;
  /// The host's ring is first, so that what it issued before a launch precedes the kernel's
  /// commands.
  std::deque<RingReader> readers_;

  std::mutex peek_mutex_;
  std::deque<Peek> new_peeks_;
  std::atomic<bool> has_new_peeks_{false};
  std::deque<Peek> taken_peeks_;
  std::map<std::uint64_t, std::promise<ReplyValue>> peeks_;
  std::uint64_t last_peek_ = kLastQuiet;

  std::atomic<bool> closing_{false};
  Phase phase_ = Phase::kOpen;
  std::promise<void> started_;
  std::promise<void> ended_;
  const std::shared_future<void> ended_future_ = ended_.get_future();
  std::stop_source stop_;
  LibraryThread thread_;  ///< Last, so that it is joined first.
};

Proxy::Proxy(ProxyConfig config) : worker_(std::make_unique<Worker>(std::move(config), asleep_)) {}

Proxy::~Proxy() {
  // The thread cannot join itself, which it would if on_error ends the process by exit().
  if (worker_->is_this_thread()) std::ignore = worker_.release();
}

void Proxy::interrupt_sleep() noexcept { worker_->interrupt_sleep(); }

void Proxy::expose(std::uint64_t offset, std::byte* address, std::uint64_t bytes) {
  if (ExposedMemory* exposed = worker_->exposed()) exposed->add(offset, {address, bytes});
}

void Proxy::withdraw(std::uint64_t offset) {
  if (ExposedMemory* exposed = worker_->exposed()) exposed->remove(offset);
}

bool Proxy::is_elastic() const { return worker_->is_elastic(); }

std::optional<std::uint64_t> Proxy::peek(int pe, std::uint64_t offset, Seconds timeout) {
  std::future<ReplyValue> value =
      send_ahead({Opcode::kRead, {}, 8, false, false, pe, offset, 0, 0});
  if (value.wait_for(timeout) != std::future_status::ready) return std::nullopt;
  return value.get()[0];
}

std::future<ReplyValue> Proxy::send_ahead(const Command& command) {
  return worker_->send_ahead(command);
}

void Proxy::close() { worker_->close(); }
void Proxy::abandon() noexcept { worker_->abandon(); }

}  // namespace anyshmem::detail
