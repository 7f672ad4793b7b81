#include "proxy/proxy.hpp"

#include <deque>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <tuple>
#include <utility>

#include "proxy/idle_backoff.hpp"
#include "proxy/isolating_transport.hpp"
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
    if (names_pe(command) && (command.pe < 0 || command.pe >= config_.n_pes)) {
      throw Error("there is no PE ", command.pe);
    }
    const auto peek = std::make_shared<Peek>(Peek{command, {}});
    std::future<ReplyValue> value = peek->value.get_future();
    post([this, peek] { unsent_peeks_.push_back(std::move(*peek)); });
    return value;
  }

  void change_isolation(std::function<void(IsolatingTransport&)> change) {
    post([this, change = std::move(change)] {
      if (!messages_) return;  // A PE that is mapped holds up nobody.
      messages_->isolate_peers();
      if (rma_) rma_->isolate_peers();
      isolation_->start();
      if (!chaos_) top_ = isolation_.get();
      change(*isolation_);
    });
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

  /// Has the proxy's thread run it.
  void post(std::function<void()> task) {
    {
      const std::scoped_lock lock(task_mutex_);
      tasks_.push_back(std::move(task));
      has_tasks_.store(true, std::memory_order_relaxed);
    }
    backoff_.interrupt();
  }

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
    isolation_ = std::make_unique<IsolatingTransport>(config_, *local_);
    if (config_.chaos_seed) chaos_ = make_chaos_transport(config_, *isolation_);
    top_ = chaos_ ? chaos_.get() : local_.get();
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
      while (!closing_.load(std::memory_order_acquire) || !try_close(*top_)) {
        if (stop.stop_requested()) throw Error("the proxy was stopped by an earlier failure");
        pass();
      }
      ended_.set_value();
    } catch (const std::exception& error) {
      if (!stop.stop_requested() && config_.on_error) config_.on_error(error);
      ended_.set_exception(std::current_exception());
    }
  }

  void pass() {
    if (has_tasks_.load(std::memory_order_relaxed)) run_tasks();
    if (!unsent_peeks_.empty()) submit_peeks();
    Transport& top = *top_;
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

  /// A task may block, so it must not hold the lock that a stall report needs.
  void run_tasks() {
    std::unique_lock lock(task_mutex_);
    const std::vector<std::function<void()>> tasks = std::exchange(tasks_, {});
    has_tasks_.store(false, std::memory_order_relaxed);
    lock.unlock();
    for (const auto& task : tasks) task();
  }

  /// A peek that must wait holds up only the later ones of its PE.
  void submit_peeks() {
    if (phase_ != Phase::kOpen) return;  // After the last quiet, nothing would wait for the answer.
    std::set<int> waiting;
    for (auto peek = unsent_peeks_.begin(); peek != unsent_peeks_.end();) {
      if (!waiting.contains(peek->command.pe) && try_submit(*peek)) {
        peek = unsent_peeks_.erase(peek);
      } else {
        waiting.insert(peek++->command.pe);
      }
    }
  }

  bool try_submit(Peek& peek) {
    const Command& command = peek.command;
    const bool is_answered = command.opcode != Opcode::kWrite;
    const std::uint64_t token = ++last_peek_;
    const Waiter waiter = is_answered ? Waiter{this, token} : Waiter{};
    if (is_answered) peeks_.emplace(token, std::move(peek.value));
    const bool is_taken =
        command.opcode == Opcode::kQuiet
            ? std::ranges::all_of(readers_, &RingReader::drained) && top_->submit(command, waiter)
            : isolation_->is_lost(command.pe) || local_->submit(command, waiter);
    if (is_answered && !is_taken) peek.value = std::move(peeks_.extract(token).mapped());
    return is_taken;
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
  std::unique_ptr<IsolatingTransport> isolation_;
  std::unique_ptr<Transport> chaos_;
  Transport* top_ = nullptr;  ///< It leaves out the isolation until that is needed.
  /// The host's ring is first, so that what it issued before a launch precedes the kernel's
  /// commands.
  std::deque<RingReader> readers_;

  std::mutex task_mutex_;
  std::vector<std::function<void()>> tasks_;
  std::atomic<bool> has_tasks_{false};
  std::list<Peek> unsent_peeks_;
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

void Proxy::add_expendable(int pe, std::uint64_t offset, std::uint64_t bytes) {
  worker_->change_isolation([=](IsolatingTransport& it) { it.add_expendable(pe, offset, bytes); });
}

void Proxy::lose(int pe) {
  worker_->change_isolation([=](IsolatingTransport& it) { it.lose(pe); });
}

void Proxy::settle(Seconds timeout) { send_ahead(bare_command(Opcode::kQuiet)).wait_for(timeout); }

void Proxy::close() { worker_->close(); }
void Proxy::abandon() noexcept { worker_->abandon(); }

}  // namespace anyshmem::detail
