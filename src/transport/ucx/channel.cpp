#include <algorithm>
#include <utility>

#include "transport/ucx/worker.hpp"
#include "util/mapping.hpp"

namespace anyshmem::detail::ucx {
namespace {

using Queue = Worker::Queue;
using ControlKind = Worker::Control::Kind;

/// A barrier up and down a binary tree, after which a PE may close its connections at once. A
/// parent stays until its children have acknowledged their release, lest closing destroy that.
class TreeBarrier {
 public:
  static constexpr std::uint64_t kCookie = 1;  ///< Of its sends.

  explicit TreeBarrier(Worker& worker) : worker_(worker) {
    for (const int child : {2 * worker.my_pe() + 1, 2 * worker.my_pe() + 2}) {
      if (child < worker.n_pes()) children_.push_back(child);
    }
  }

  void received(int pe, ControlKind kind) {
    if (kind == ControlKind::kArrived) ++arrived_;
    if (kind == ControlKind::kReleased) is_released_ = true;
    if (kind == ControlKind::kAcknowledged) std::erase(children_, pe);
  }
  void sent() { --sending_; }

  /// Called again and again once this PE has entered. Returns whether it may leave.
  bool advance() {
    const bool is_root = worker_.my_pe() == 0;
    const int parent = (worker_.my_pe() - 1) / 2;
    if (!has_arrived_ && arrived_ == children_.size()) {
      has_arrived_ = true;
      is_root ? void(is_released_ = true) : send(parent, ControlKind::kArrived);
    }
    if (!is_released_) return false;
    if (!leaves_at_) {
      leaves_at_ = Clock::now() + kTimeToAcknowledge;
      if (!is_root) send(parent, ControlKind::kAcknowledged);
      for (const int child : children_) send(child, ControlKind::kReleased);
    }
    // A child that has closed its connection has been released, whatever became of its answer.
    std::erase_if(children_, [&](int child) { return worker_.is_lost(child); });
    return sending_ == 0 && (children_.empty() || Clock::now() >= *leaves_at_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Over RDMA, nothing may tell that a child has closed with its answer unsent.
  static constexpr std::chrono::seconds kTimeToAcknowledge{5};

  void send(int pe, ControlKind kind) {
    ++sending_;
    worker_.send_control(pe, kind, kCookie);
  }

  Worker& worker_;
  std::vector<int> children_;  ///< Those that have not acknowledged.
  std::size_t arrived_ = 0;
  int sending_ = 0;
  bool has_arrived_ = false;
  bool is_released_ = false;
  std::optional<Clock::time_point> leaves_at_;
};

/// UCX's tags match in order, as a Channel's must. A peer's messages count only after its hello.
class UcxChannel final : public Channel {
 public:
  explicit UcxChannel(std::shared_ptr<Worker> worker)
      : worker_(std::move(worker)), has_greeted_(worker_->n_pes()) {
    receive_control();
  }
  ~UcxChannel() override { worker_->shut_down(); }

  std::span<std::byte> allocate(std::size_t bytes) override {
    return {memory_.emplace_back(map_zeroed(bytes)).get(), bytes};
  }

  void send(int pe, int tag, std::span<const std::byte> from, std::uint64_t cookie) override {
    worker_->send(pe, tag, from, Queue::kMessages, cookie);
  }

  void receive(int pe, int tag, std::span<std::byte> to, std::uint64_t cookie) override {
    worker_->receive(pe, tag, to, Queue::kMessages, cookie);
  }

  /// The one barrier of a Channel's life comes just before its end.
  void barrier(std::uint64_t cookie) override {
    worker_->expect_departures();
    barrier_cookie_ = cookie;
  }

  void poll(std::vector<Event>& events) override {
    has_moved_ = worker_->poll();
    if (!worker_->completed(Queue::kControl).empty()) serve_control();
    // A send that has failed is complete too, since its buffer is free. Only a receive has bytes.
    std::erase_if(worker_->completed(Queue::kMessages), [&](const Worker::Completion& message) {
      if (message.bytes != 0 && has_greeted_[message.pe] == 0) return false;
      events.push_back({message.cookie, message.pe, message.bytes});
      return true;
    });
    if (barrier_cookie_ && barrier_.advance()) {
      events.push_back({*std::exchange(barrier_cookie_, std::nullopt), kAnyPe, 0});
    }
  }

  [[nodiscard]] bool has_moved() const override { return has_moved_; }

 private:
  static constexpr std::uint64_t kControlCookie = 0;

  void receive_control() {
    worker_->receive(kAnyPe, Worker::kControlTag, std::as_writable_bytes(std::span(&control_, 1)),
                     Queue::kControl, kControlCookie);
  }

  /// What lacks the secret is dropped without an answer.
  void serve_control() {
    has_moved_ = true;
    for (const auto& done : std::exchange(worker_->completed(Queue::kControl), {})) {
      if (done.cookie == TreeBarrier::kCookie) barrier_.sent();
      if (done.cookie != kControlCookie) continue;
      if (done.bytes == sizeof control_ && worker_->is_authentic(control_)) {
        has_greeted_[done.pe] = 1;
        barrier_.received(done.pe, control_.kind);
      }
      receive_control();
    }
  }

  std::shared_ptr<Worker> worker_;
  std::vector<Mapping<>> memory_;
  std::vector<char> has_greeted_;
  Worker::Control control_{};
  TreeBarrier barrier_{*worker_};
  std::optional<std::uint64_t> barrier_cookie_;
  bool has_moved_ = false;
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::shared_ptr<Worker> worker) {
  return std::make_unique<UcxChannel>(std::move(worker));
}

}  // namespace anyshmem::detail::ucx
