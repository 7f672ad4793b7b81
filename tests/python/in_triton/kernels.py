"""Kernels that between them make every call of anyshmem.triton."""

import anyshmem.triton as shmem
import triton
import triton.language as tl

# With four warps, every thread holds an element of a block of this size.
WIDTH = tl.constexpr(256)


@triton.jit
def copy(dest: tl.tensor, source: tl.tensor, count: tl.tensor) -> None:
    for first in range(0, count, WIDTH):
        index = first + tl.arange(0, WIDTH)
        tl.store(dest + index, tl.load(source + index, mask=index < count), mask=index < count)


@triton.jit
def record(rows: tl.tensor, row: tl.tensor, value: tl.tensor) -> None:
    """Every thread stores the value as it sees it."""
    tl.store(rows + row * WIDTH + tl.arange(0, WIDTH), value)


@triton.jit(
    do_not_specialize=["count", "way", "turn"],
    do_not_specialize_on_alignment=["inbox", "outbox", "source", "seen"],
)
def pass_on(
    inbox: tl.tensor,
    outbox: tl.tensor,
    source: tl.tensor,
    seen: tl.tensor,
    signal: tl.tensor,
    count: tl.tensor,
    way: tl.tensor,
    turn: tl.tensor,
) -> None:
    """Moves `source` to the next PE's `seen`, with Triton's own accesses at both ends."""
    me, n_pes = shmem.my_pe(), shmem.n_pes()
    following, previous = (me + 1) % n_pes, (me + n_pes - 1) % n_pes
    copy(outbox, source, count)
    if way == 0:
        shmem.put_signal(inbox, outbox, count, signal, turn, following)
    elif way == 1:
        shmem.put_signal_nbi(inbox, outbox, count, signal, 1, following, op="add")
    elif way == 2:
        shmem.put(inbox, outbox, count, following)
        shmem.fence()
        shmem.atomic_set(signal, turn, following)
    elif way == 3:
        shmem.put_nbi(inbox, outbox, count, following)
        shmem.signal(signal, 1, following, op="add")
    else:
        shmem.quiet()
        shmem.signal(signal, turn, following)
    shmem.signal_wait(signal, "==", turn)
    if way == 4:
        shmem.get(inbox, outbox, count, previous)
    elif way == 5:
        shmem.get_nbi(inbox, outbox, count, previous)
        shmem.quiet()
    copy(seen, inbox, count)
    shmem.barrier()


@triton.jit
def apply_atomics(word: tl.tensor, operands: tl.tensor, olds: tl.tensor) -> None:
    pe = (shmem.my_pe() + 1) % shmem.n_pes()
    shmem.atomic_set(word, tl.load(operands), pe)
    shmem.fence()
    record(olds, 0, shmem.atomic_fetch_add(word, tl.load(operands + 1), pe))
    record(olds, 1, shmem.atomic_fetch_xor(word, tl.load(operands + 2), pe))
    record(olds, 2, shmem.atomic_fetch_and(word, tl.load(operands + 3), pe))
    record(olds, 3, shmem.atomic_fetch_or(word, tl.load(operands + 4), pe))
    record(olds, 4, shmem.atomic_swap(word, tl.load(operands + 5), pe))
    record(olds, 5, shmem.atomic_compare_swap(word, ~tl.load(operands + 5), 0, pe))
    record(olds, 6, shmem.atomic_compare_swap(word, tl.load(operands + 5), tl.load(operands), pe))
    shmem.atomic_add(word, tl.load(operands + 1), pe)
    shmem.fence()
    shmem.atomic_xor(word, tl.load(operands + 2), pe)
    shmem.fence()
    shmem.atomic_and(word, tl.load(operands + 3), pe)
    shmem.fence()
    shmem.atomic_or(word, tl.load(operands + 4), pe)
    shmem.quiet()
    record(olds, 7, shmem.atomic_fetch(word, pe))


@triton.jit
def take_ticket(counter: tl.tensor, tickets: tl.tensor) -> None:
    record(tickets, tl.program_id(0), shmem.atomic_fetch_add(counter, 1, 0))


@triton.jit
def await_numbers(real: tl.tensor, small: tl.tensor, signal: tl.tensor, seen: tl.tensor) -> None:
    pe = (shmem.my_pe() + 1) % shmem.n_pes()
    shmem.signal(signal, 0x123456789ABCDEF, pe)
    shmem.fence()
    shmem.atomic_swap(real, -0.1, pe)
    tl.store(small + 1, -3)
    shmem.put(small, small + 1, 1, pe)
    shmem.wait_until(real, "==", -0.1)
    shmem.wait_until(small, "<", 0)
    record(seen, 0, shmem.signal_fetch(signal))
    record(seen, 1, shmem.peer(signal, pe).to(tl.int64))
    shmem.barrier()


@triton.jit(do_not_specialize=["pe"])
def put_one(dest: tl.tensor, source: tl.tensor, pe: tl.tensor) -> None:
    shmem.put(dest, source, 1, pe)


@triton.jit
def await_one(signal: tl.tensor) -> None:
    shmem.signal_wait(signal, ">", 0)


@triton.jit
def raise_own(signal: tl.tensor) -> None:
    shmem.signal(signal, 1, shmem.my_pe())
