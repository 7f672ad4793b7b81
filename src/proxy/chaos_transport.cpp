#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <unordered_map>
#include <utility>
#include <vector>

#include "proxy/proxy.hpp"

namespace anyshmem::detail {
namespace {

using namespace std::chrono_literals;

class ChaosTransport final : public Transport, Listener {
 public:
  ChaosTransport(const ProxyConfig& config, Transport& inner)
      : access_(*config.access),
        inner_(inner),
        random_(config.chaos_seed.value_or(0) * config.n_pes + config.my_pe) {}

  bool submit(const Command& command, Waiter waiter) override {
    if (quiet_ || held_ >= kMaxHeld || copied_bytes_ >= kMaxCopiedBytes) return false;
    if (command.opcode == Opcode::kQuiet) {
      quiet_ = {command, waiter};
    } else if (command.opcode == Opcode::kFence) {
      for (auto& [pe, stages] : stages_) stages.back().fenced = pe != kLateGets;
      fence_due_ = true;
      waiter.finish();
    } else {
      hold(command, waiter);
    }
    return true;
  }

  bool progress() override {
    const std::size_t held_before = held_;
    const Time now = Clock::now();
    for (auto peer = stages_.begin(); peer != stages_.end();) {
      release(peer->second, now);
      peer = peer->second.empty() ? stages_.erase(peer) : std::next(peer);
    }
    // A quiet does not hurry the others: the gaps between them are what shows a missing fence.
    if (quiet_ && held_ == 0 && inner_.submit(quiet_->command, quiet_->waiter)) quiet_.reset();
    return inner_.progress() || held_ != held_before;
  }

  [[nodiscard]] bool busy() const override { return held_ != 0 || inner_.busy(); }
  bool close() override { return inner_.close(); }

 private:
  using Clock = std::chrono::steady_clock;
  using Time = Clock::time_point;

  static constexpr std::size_t kMaxHeld = 8192;
  static constexpr std::size_t kMaxCopiedBytes = std::size_t{8} << 20;
  /// The longest that a command is held. A put must arrive even if no quiet follows it.
  static constexpr Clock::duration kLongestDelay = 4ms;
  /// In place of a PE: non-blocking gets, which no fence orders.
  static constexpr int kLateGets = -1;

  struct Held {
    Command command;
    Waiter waiter;
  };

  /// The commands to one PE between two fences.
  struct Stage {
    std::multimap<Time, Held> by_time;
    std::vector<Held> until_quiet;  ///< Non-blocking transfers that are not yet scheduled.
    Time deadline;                  ///< When they are scheduled if no quiet has come.
    std::unordered_map<std::uint64_t, Time> last_atomic;  ///< By offset.
    bool fenced = false;                                  ///< Later commands need a new stage.
    bool follows = false;                                 ///< Whether an earlier stage precedes it.
  };

  void hold(Command command, Waiter waiter) {
    const bool is_nbi =
        !waiter && (command.opcode == Opcode::kPut || command.opcode == Opcode::kGet);
    if (command.opcode == Opcode::kPut && waiter && command.b <= kMaxCopiedBytes) {
      waiter = detach_source(command, waiter);
    }
    std::deque<Stage>& stages =
        stages_[is_nbi && command.opcode == Opcode::kGet ? kLateGets : command.pe];
    if (stages.empty() || stages.back().fenced || command.ordered) {
      const bool follows = !stages.empty() || command.ordered;
      stages.emplace_back().follows = follows;
    }
    Stage& stage = stages.back();
    command.ordered = false;
    ++held_;
    Time due = Clock::now();
    if (is_nbi && due >= next_late_transfer_ && random_() % 2 == 0) {
      if (stage.until_quiet.empty()) stage.deadline = due + kLongestDelay;
      stage.until_quiet.push_back({command, waiter});
      return;
    }
    // Whoever waits for a result gains nothing by a delay, and overtakes the most without one.
    const bool awaited = waiter && waiter.listener != this;
    if (!awaited) due += draw_delay(due);
    if (command.opcode == Opcode::kAtomic) {
      // No hardware reorders one PE's atomics on one address.
      Time& last = stage.last_atomic[command.offset];
      due = last = std::max(due, last);
    }
    stage.by_time.emplace(due, Held{command, waiter});
  }

  /// Lets a blocking put return long before it is delivered.
  Waiter detach_source(Command& command, Waiter waiter) {
    std::vector<std::byte>& copy = copies_[++last_copy_];
    copy.resize(command.b);
    access_.copy(copy.data(), local_address(command), copy.size());
    access_.flush();
    copied_bytes_ += copy.size();
    command.a = reinterpret_cast<std::uintptr_t>(copy.data());
    waiter.finish();
    return {this, last_copy_};
  }

  void done(std::uint64_t token, const ReplyValue& /*value*/) override {
    copied_bytes_ -= copies_.extract(token).mapped().size();
  }

  /// Short delays reorder. Long ones let a PE that has to wait for a core still see the gap; they
  /// are rationed to a fifth of the time, so that a correct program stays quick.
  Clock::duration draw_delay(Time now) {
    const auto up_to = [&](Clock::duration most) {
      return Clock::duration(random_() % static_cast<std::uint64_t>(most.count()));
    };
    const std::uint64_t draw = random_() % 8;
    if (draw != 0 || now < next_long_delay_) return up_to(draw < 6 ? 10us : 100us);
    const Clock::duration delay = up_to(kLongestDelay);
    next_long_delay_ = now + 5 * delay;
    return delay;
  }

  /// Holding transfers until a quiet costs nothing if one comes, and is otherwise rationed.
  void schedule_late_transfers(Stage& stage, Time now) {
    if (stage.until_quiet.empty() || (!quiet_ && now < stage.deadline)) return;
    if (!quiet_) next_late_transfer_ = now + 4 * kLongestDelay;
    for (const Held& held : std::exchange(stage.until_quiet, {})) {
      stage.by_time.emplace(now + draw_delay(now), held);
    }
  }

  void release(std::deque<Stage>& stages, Time now) {
    for (; !stages.empty(); stages.pop_front()) {
      Stage& stage = stages.front();
      schedule_late_transfers(stage, now);
      for (auto& queue = stage.by_time; !queue.empty(); queue.erase(queue.begin()), --held_) {
        const auto& [due, held] = *queue.begin();
        if (due > now) return;
        if (stage.follows || fence_due_) {
          if (!inner_.submit(bare_command(Opcode::kFence), {})) return;
          stage.follows = fence_due_ = false;
        }
        if (!inner_.submit(held.command, held.waiter)) return;
      }
      if (!stage.until_quiet.empty()) return;
      fence_due_ = fence_due_ || stage.fenced;
    }
  }

  DeviceAccess& access_;
  Transport& inner_;
  std::mt19937_64 random_;
  std::map<int, std::deque<Stage>> stages_;  ///< By PE, where any command is held.
  std::size_t held_ = 0;
  bool fence_due_ = false;  ///< What was released must be fenced before anything more is.
  std::optional<Held> quiet_;
  std::unordered_map<std::uint64_t, std::vector<std::byte>> copies_;
  std::uint64_t last_copy_ = 0;
  std::size_t copied_bytes_ = 0;
  Time next_long_delay_;
  Time next_late_transfer_;
};

}  // namespace

std::unique_ptr<Transport> make_chaos_transport(const ProxyConfig& config, Transport& inner) {
  return std::make_unique<ChaosTransport>(config, inner);
}

}  // namespace anyshmem::detail
