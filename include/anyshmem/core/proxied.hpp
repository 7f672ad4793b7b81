// Operations on a PE that is not mapped: commands in the ring that the proxy reads.
#pragma once

#include <anyshmem/core/spin.hpp>

namespace anyshmem::detail {

/// A blocking transfer waits for the proxy; a non-blocking one is left to the next quiet.
enum class Completion : bool { kAtQuiet, kBlocking };

/// Up to this, a put carries its data in its commands: the source is free at once, and the proxy
/// need not fetch it from the GPU.
inline constexpr std::size_t kInlinePutBytes = 256;

struct Payload {
  std::uint64_t words[2];
};

/// Returns the reply, if the command asks for one.
ANYSHMEM_OUTLINE Payload submit(Call call, Command command) {
  const Job& job = *job_of(call);
  Ring& ring = *job.ring;
  RingTail& tail = *job.tail;
  const auto stalled = [&] {
    return Problem{Cause::kProxyStalled, std::uint64_t(std::int64_t{command.pe}),
                   std::uint64_t(command.verb)};
  };

  // The compiler merges the additions of a wave's active lanes into one.
  const auto ticket = device::atomic(AtomicOp::kAdd, &tail.next_ticket, std::uint64_t{1});
  const auto has_room = [&] {
    // Relaxed: the stores below depend on it, and the proxy moves `head` only after its loads.
    if (ticket < device::load_relaxed(&tail.known_head) + kRingSlots) return true;
    const std::uint64_t head = device::load_relaxed(&ring.head);
    device::store_relaxed(&tail.known_head, head);  // Any past value is a valid lower bound.
    return ticket < head + kRingSlots;
  };
  if (!spin(call, has_room, stalled)) return {};

  const Slot slot = pack(command, ticket);
  std::uint64_t* words = ring.slots[ticket % kRingSlots].words;
  device::store_pair(words, slot.words[0], slot.words[1]);
  device::store_pair(words + 2, slot.words[2], slot.words[3]);
  wake_proxy();
  if (!command.replies) return {};

  Reply& reply = ring.replies[ticket % kReplySlots];
  Payload payload{};
  // The slot is given back inside the loop: a lane that has left it may be held up by one that
  // needs the same slot.
  const auto answered = [&] {
    if (device::load_acquire(&reply.owner) != ticket + 1) return false;
    if (command.verb == Verb::kRead || command.verb == Verb::kAtomic) {
      payload = {{device::load_relaxed(&reply.value[0]), device::load_relaxed(&reply.value[1])}};
      device::fence(true);  // Keeps the loads before the store that lets the proxy overwrite them.
    }
    device::store_relaxed(&reply.owner, std::uint64_t{0});
    return true;
  };
  spin(call, answered, stalled);
  return payload;
}

ANYSHMEM_INLINE void proxied_write(Call call, Target to, Payload payload, unsigned bytes) {
  submit(call, {Verb::kWrite,
                {},
                std::uint8_t(bytes),
                false,
                false,
                to.pe,
                to.offset,
                payload.words[0],
                payload.words[1]});
}

ANYSHMEM_INLINE Payload proxied_read(Call call, Target from, unsigned bytes) {
  return submit(call,
                {Verb::kRead, {}, std::uint8_t(bytes), true, false, from.pe, from.offset, 0, 0});
}

/// An `ordered` one takes effect after what was sent to that PE before.
ANYSHMEM_INLINE std::uint64_t proxied_atomic(Call call, Target at, const Atomic& atomic,
                                             bool ordered = false) {
  return submit(call, {Verb::kAtomic, atomic.op, atomic.width, atomic.fetches, ordered, at.pe,
                       at.offset, atomic.operand, atomic.expected})
      .words[0];
}

/// kFence or kQuiet.
ANYSHMEM_INLINE void proxied_order(Call call, Verb verb) {
  submit(call, {verb, {}, 0, verb == Verb::kQuiet, false, -1, 0, 0, 0});
}

/// Has the proxy copy to or from `local` itself.
ANYSHMEM_INLINE void proxied_copy(Call call, Verb verb, Target remote, const void* local,
                                  std::size_t bytes, Completion completion) {
  device::fence(false);  // The group's accesses to `local` come before the proxy's.
  submit(call, {verb,
                {},
                0,
                completion == Completion::kBlocking,
                false,
                remote.pe,
                remote.offset,
                address_of(local),
                bytes});
}

/// The proxy cannot read a kernel's stack or shared memory, so those travel in commands too.
template <class G>
ANYSHMEM_OUTLINE void proxied_put(G group, Call call, Target to, const std::byte* from,
                                  std::size_t bytes, Completion completion) {
  const bool is_short = bytes <= smaller<std::size_t>(kInlinePutBytes, 64 * group.size());
  if (!reaches_buffers(group) || (!is_short && device::proxy_reaches(from))) {
    if (group.rank() == 0) proxied_copy(call, Verb::kPut, to, from, bytes, completion);
    return;
  }
  for (std::size_t at = group.rank() * kInlineBytes; at < bytes;
       at += group.size() * kInlineBytes) {
    const auto length = unsigned(smaller<std::size_t>(kInlineBytes, bytes - at));
    Payload payload{};
    copy_short<Source::kOwn>(Thread{}, reinterpret_cast<std::byte*>(&payload), from + at, length);
    proxied_write(call, to + at, payload, length);
  }
}

template <class G>
ANYSHMEM_OUTLINE void proxied_get(G group, Call call, std::byte* to, Target from, std::size_t bytes,
                                  Completion completion) {
  const bool is_short = bytes <= kInlineBytes && completion == Completion::kBlocking;
  if (!reaches_buffers(group) || (!is_short && device::proxy_reaches(to))) {
    if (group.rank() == 0) proxied_copy(call, Verb::kGet, from, to, bytes, completion);
    return;
  }
  for (std::size_t at = group.rank() * kInlineBytes; at < bytes;
       at += group.size() * kInlineBytes) {
    const auto length = unsigned(smaller<std::size_t>(kInlineBytes, bytes - at));
    const Payload payload = proxied_read(call, from + at, length);
    copy_short<Source::kOwn>(Thread{}, to + at, reinterpret_cast<const std::byte*>(&payload),
                             length);
  }
}

}  // namespace anyshmem::detail
