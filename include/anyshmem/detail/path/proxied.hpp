// Operations on a PE that is not mapped: commands in the ring that the proxy reads.
#pragma once

#include <anyshmem/detail/base/spin.hpp>
#include <anyshmem/detail/path/address.hpp>

namespace anyshmem::detail {

/// Up to this, a put carries its data in its commands: the source is free at once, and the proxy
/// need not fetch it from the GPU.
inline constexpr std::size_t kInlinePutBytes = 256;

struct Payload {
  std::uint64_t words[2];
};

/// A command on its way. Like SlowWait, it stays on the stack to spare the caller's registers.
struct Request {
  Call call;
  Command command;
  std::uint64_t ticket;
  std::uint64_t head;  ///< As last seen.
  Payload reply;
};

ANYSHMEM_OUTLINE void carry_out(Request* request) {
  const auto job = [=]() -> const Job& { return *job_of(request->call); };
  // Asked for first, so that it travels with the addition.
  request->head = device::load_relaxed(&job().tail->known_head);
  request->ticket = device::atomic(AtomicOp::kAdd, &job().tail->next_ticket, std::uint64_t{1});

  const auto send = [=] {
    const std::uint64_t ticket = request->ticket;
    Ring& ring = *job().ring;
    // Relaxed: the stores below depend on it, and the proxy moves `head` only after its loads.
    if (ticket >= request->head + kRingSlots) {
      std::uint64_t* known_head = &job().tail->known_head;
      request->head = device::load_relaxed(known_head);
      if (ticket == request->head + kRingSlots) {
        // Only the first producer in the queue reads the host's memory, since the bus serves the
        // loads of one line one after another.
        request->head = device::load_relaxed(&ring.head);
        device::store_relaxed(known_head, request->head);
      }
      if (ticket >= request->head + kRingSlots) return false;
    }
    const Slot slot = pack(request->command, ticket);
    device::store_pair(ring.word(ticket, 0), slot.words[0], slot.words[1]);
    device::store_pair(ring.word(ticket, 2), slot.words[2], slot.words[3]);
    wake_proxy();
    return true;
  };
  const auto take_reply = [=] {
    Reply& reply = job().ring->replies[request->ticket % kReplySlots];
    if (device::load_acquire(&reply.owner) != request->ticket + 1) return false;
    if (request->command.opcode == Opcode::kRead || request->command.opcode == Opcode::kAtomic) {
      request->reply = {
          {device::load_relaxed(&reply.value[0]), device::load_relaxed(&reply.value[1])}};
      device::fence(true);  // Keeps the loads before the store that lets the proxy overwrite them.
    }
    device::store_relaxed(&reply.owner, std::uint64_t{0});
    return true;
  };
  const auto handed_over = [=] {
    return device::kIsGpu || !job().hands_over ||
           device::load_acquire(&job().ring->head) > request->ticket;
  };
  // All the work is inside one loop: where lanes run in step, one that had left it would be held up
  // by another that waits for its command or for its reply slot.
  bool sent = false;
  spin(
      request->call,
      [&] {
        sent = sent || send();
        return sent && (request->command.replies ? take_reply() : handed_over());
      },
      [=] {
        return ErrorRecord{Cause::kProxyStalled, std::uint64_t(std::int64_t{request->command.pe}),
                           std::uint64_t(request->command.opcode)};
      });
}

/// Returns the reply, if the command asks for one.
ANYSHMEM_INLINE Payload submit(Call call, const Command& command) {
  Request request{call, command, 0, 0, {}};
  carry_out(&request);
  return request.reply;
}

ANYSHMEM_INLINE void proxied_write(Call call, Target to, Payload payload, unsigned bytes) {
  submit(call, {Opcode::kWrite,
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
                {Opcode::kRead, {}, std::uint8_t(bytes), true, false, from.pe, from.offset, 0, 0});
}

/// An `ordered` one takes effect after what was sent to that PE before.
ANYSHMEM_INLINE std::uint64_t proxied_atomic(Call call, Target at, const Atomic& atomic,
                                             bool ordered = false) {
  return submit(call, {Opcode::kAtomic, atomic.op, atomic.width, atomic.fetches, ordered, at.pe,
                       at.offset, atomic.operand, atomic.expected})
      .words[0];
}

/// kFence or kQuiet. A quiet that names a PE completes only the commands to that PE.
ANYSHMEM_INLINE void proxied_order(Call call, Opcode opcode, int pe = -1) {
  submit(call, {opcode, {}, 0, opcode == Opcode::kQuiet, false, pe, 0, 0, 0});
}

/// One thread's part in a put or get.
struct Transfer {
  Request request;
  std::byte* local;
  std::size_t bytes;
  std::size_t at;
  unsigned stride;
};

/// Moves the thread's share through commands (kWrite) or their replies (kRead).
ANYSHMEM_OUTLINE void carry_inline(Transfer* transfer) {
  Command& command = transfer->request.command;
  auto* reply = reinterpret_cast<std::byte*>(&transfer->request.reply);
  ANYSHMEM_NO_UNROLL
  for (; transfer->at < transfer->bytes; transfer->at += transfer->stride) {
    command.bytes = smaller<std::size_t>(kInlineBytes, transfer->bytes - transfer->at);
    if (command.opcode == Opcode::kWrite) {
      copy_short<Source::kOwn>(Thread{}, reply, transfer->local + transfer->at, command.bytes);
      command.a = transfer->request.reply.words[0];
      command.b = transfer->request.reply.words[1];
    }
    carry_out(&transfer->request);
    if (command.opcode == Opcode::kRead) {
      copy_short<Source::kOwn>(Thread{}, transfer->local + transfer->at, reply, command.bytes);
    }
    command.offset += transfer->stride;
  }
}

/// A kPut or a kGet. The proxy copies the data itself, unless there is little of it, or it is on a
/// kernel's stack or in its shared memory.
template <class G>
ANYSHMEM_INLINE void proxied_transfer(G group, Call call, Opcode opcode, Target remote,
                                      const void* local, std::size_t bytes, Completion completion) {
  const bool blocking = completion == Completion::kBlocking;
  // Chaos mode leaves even a short source to the proxy, which reads it late.
  const bool is_short = opcode == Opcode::kPut
                            ? bytes <= smaller<std::size_t>(kInlinePutBytes, 64 * group.size()) &&
                                  (blocking || !state().chaos)
                            : bytes <= kInlineBytes && blocking;
  const unsigned first = group.rank() * kInlineBytes;
  Transfer transfer;
  transfer.request.call = call;
  if (GroupAccess<G>::reaches_buffers() && (is_short || !device::proxy_reaches(local))) {
    const bool reads = opcode == Opcode::kGet;
    transfer.request.command = {reads ? Opcode::kRead : Opcode::kWrite,
                                {},
                                0,
                                reads,
                                false,
                                remote.pe,
                                remote.offset + first,
                                0,
                                0};
    transfer.local = static_cast<std::byte*>(const_cast<void*>(local));
    transfer.bytes = bytes;
    transfer.at = first;
    transfer.stride = group.size() * kInlineBytes;
    carry_inline(&transfer);
  } else if (group.rank() == 0) {
    transfer.request.command = {
        opcode, {}, 0, blocking, false, remote.pe, remote.offset, address_of(local), bytes};
    device::fence(false);  // The group's accesses to `local` come before the proxy's.
    carry_out(&transfer.request);
  }
}

}  // namespace anyshmem::detail
