#include "proxy/ring_reader.hpp"

#include <atomic>

namespace anyshmem::detail {
namespace {

/// Few enough that the peers are served in between. So many puts of a word just fill a frame; a
/// short second frame would cost their target another trip to its GPU.
constexpr std::uint64_t kBatch = 3800;
constexpr std::uint64_t kPrefetchSlots = 32;
/// About the time between two commands of one thread. A kernel's take two trips to memory each.
constexpr std::chrono::nanoseconds kHostGap{500};
constexpr std::chrono::nanoseconds kKernelGap{2500};
/// How long a host thread's run of commands may hold back the first of them.
constexpr std::chrono::microseconds kLongestRun{50};
/// Marks a token as a count of quiets rather than a ticket.
constexpr std::uint64_t kQuietsToken = std::uint64_t{1} << 63;

/// Valid small writes are by far the commonest commands, so they skip validate().
bool is_plain_write(const Command& command, int n_pes) {
  return command.opcode == Opcode::kWrite && command.pe >= 0 && command.pe < n_pes &&
         command.bytes <= kInlineBytes && command.offset < 2 * kHostWindow;
}

}  // namespace

RingReader::RingReader(const ProxyConfig& config, RingAddress address, const RingReader* leader)
    : config_(config), ring_(*address.ring), tail_(address.tail), leader_(leader) {}

std::uint64_t RingReader::read(Transport& transport) {
  std::erase_if(unsent_, [&](const Unsent& reply) { return try_reply(reply.ticket, reply.value); });
  if (unsent_.size() >= kBatch || !submit_quiets(transport)) return 0;

  const std::uint64_t first = head_;
  std::optional<Clock::time_point> began;
  for (Command command{}; head_ - first < kBatch; ++head_) {
    if (!load(command) && (head_ == first || !await_next(command, began))) break;
    __builtin_prefetch(ring_.word(head_ + kPrefetchSlots, head_ % 2 * 2));
    if (!is_plain_write(command, config_.n_pes)) validate(command);
    if (!take(command, transport)) break;
  }
  if (head_ == first) return 0;
  submit_quiets(transport);
  // Pairs with the producers' wait for a free slot.
  std::atomic_ref(ring_.head).store(head_, std::memory_order_release);
  return head_ - first;
}

[[gnu::always_inline]] inline bool RingReader::load(Command& command) const {
  // Pairs with the release that the producer of a put or a fence puts before these words.
  const auto word = [&](int i) {
    return std::atomic_ref(*ring_.word(head_, i)).load(std::memory_order_acquire);
  };
  const Slot slot{{word(0), word(1), word(2), word(3)}};
  const std::uint64_t lap = lap_of(head_);
  const auto [w0, w1, w2, w3] = slot.words;
  if ((((w0 ^ lap) | (w1 ^ lap) | (w2 ^ lap) | (w3 ^ lap)) & kLapBit) != 0) return false;
  command = unpack(slot);
  return true;
}

/// A put is mostly followed at once by its signal or by a quiet. Sending them apart would cost far
/// more than this wait, which is granted once for each batch. Replaces `command` by the next.
bool RingReader::await_next(Command& command, std::optional<Clock::time_point>& began) const {
  if (command.replies || command.ordered) return false;
  const Clock::time_point now = Clock::now();
  if (!began) began = now;
  Clock::time_point until = *began + (config_.access->is_host() ? kHostGap : kKernelGap);
  if (leader_ != nullptr) {
    // Beside a GPU, a host thread sends its next command only when it sees that this one was read.
    std::atomic_ref(ring_.head).store(head_, std::memory_order_release);
    until = std::min(now + kKernelGap, *began + kLongestRun);
  }
  while (Clock::now() < until) {
    if (load(command)) return true;
  }
  return false;
}

/// Kernels built without checks can put anything here.
void RingReader::validate(const Command& command) const {
  if (!names_pe(command)) return;
  if (command.pe < 0 || command.pe >= config_.n_pes) {
    throw Error("an operation names PE ", command.pe, ", but the job has ", config_.n_pes);
  }
  if (command.opcode > Opcode::kQuiet || command.op > AtomicOp::kAddFloat ||
      command.bytes > kInlineBytes ||
      (command.opcode == Opcode::kAtomic && !has_width(command.op, command.bytes))) {
    throw Error("the ring holds a malformed command; a kernel may have overwritten it");
  }
  if (command.offset >= 2 * kHostWindow || extent(command) >= kHostWindow) {
    throw Error("an operation of ", extent(command), " bytes on PE ", command.pe,
                " names an address outside the symmetric heap");
  }
  if (command.opcode == Opcode::kAtomic && (command.offset & (command.bytes - 1U)) != 0) {
    throw Error("an atomic on ", describe_place(command.offset, command.bytes), " of PE ",
                command.pe, " is misaligned");
  }
}

[[gnu::always_inline]] inline bool RingReader::take(const Command& command, Transport& transport) {
  const Waiter waiter = command.replies ? Waiter{this, head_} : Waiter{};
  if (command.opcode == Opcode::kFence || (command.opcode == Opcode::kQuiet && command.pe >= 0)) {
    return leader_caught_up(transport) && transport.submit(command, waiter);
  }
  if (command.opcode == Opcode::kQuiet) {
    if (!leader_caught_up(transport)) return false;
    // A grid may send thousands at once. One at the end of the batch serves them all.
    quiets_.push_back(head_);
    ++new_quiets_;
    return true;
  }
  if (extent(command) != 0) return transport.submit(command, waiter);
  waiter.finish();
  return true;
}

bool RingReader::leader_caught_up(Transport& transport) {
  if (leader_ == nullptr) return true;
  if (!leader_goal_) {
    const std::uint64_t goal = leader_->tail();
    if (leader_->head_ >= goal) return true;
    // Some of those tickets may belong to a kernel that was launched after this fence.
    if (!transport.submit(bare_command(Opcode::kFence), {})) return false;
    leader_goal_ = goal;
  }
  if (leader_->head_ < *leader_goal_) return false;
  leader_goal_.reset();
  return true;
}

bool RingReader::submit_quiets(Transport& transport) {
  if (new_quiets_ == 0) return true;
  if (!transport.submit(bare_command(Opcode::kQuiet), {this, kQuietsToken | new_quiets_}))
    return false;
  new_quiets_ = 0;
  return true;
}

void RingReader::done(std::uint64_t token, const ReplyValue& value) {
  if ((token & kQuietsToken) == 0) {
    if (!try_reply(token, value)) unsent_.push_back({token, value});
    return;
  }
  for (std::uint64_t count = token & ~kQuietsToken; count != 0; --count) {
    done(quiets_.front(), value);
    quiets_.pop_front();
  }
}

bool RingReader::try_reply(std::uint64_t ticket, const ReplyValue& value) {
  Reply& reply = ring_.replies[ticket % kReplySlots];
  const std::atomic_ref owner(reply.owner);
  if (owner.load(std::memory_order_acquire) != 0) return false;
  reply.value[0] = value[0];
  reply.value[1] = value[1];
  owner.store(ticket + 1, std::memory_order_release);
  return true;
}

std::uint64_t RingReader::tail() const {
  if (config_.access->is_host()) return __atomic_load_n(&tail_->next_ticket, __ATOMIC_RELAXED);
  if (config_.access->was_reset()) return head_;  // No kernel is left to fill a ticket.
  std::uint64_t next_ticket = 0;
  config_.access->copy(&next_ticket, &tail_->next_ticket, sizeof next_ticket);
  config_.access->flush();
  return next_ticket;
}

}  // namespace anyshmem::detail
