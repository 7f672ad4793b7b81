"""A Triton kernel that writes to another PE and signals it.

A peer's array is a tensor like any other, so the kernel needs nothing from anyshmem.

anyshmem-run -n 2 python triton_signal.py
"""

import anyshmem
import torch
import triton
import triton.language as tl

SIZE = 1_000_003
TILE = 2048


@triton.jit
def scale_and_send(
    dest: tl.tensor,
    source: tl.tensor,
    arrived: tl.tensor,
    size: tl.tensor,
    factor: tl.tensor,
    tile: tl.constexpr,
) -> None:
    index = tl.program_id(0) * tile + tl.arange(0, tile)
    inside = index < size
    tl.store(dest + index, factor * tl.load(source + index, mask=inside), mask=inside)
    # One thread does the atomic. The barrier makes its release cover the other threads' stores.
    tl.debug_barrier()
    tl.atomic_add(arrived, 1, sem="release", scope="sys")


def values_of(pe: int) -> torch.Tensor:
    return torch.arange(SIZE, dtype=torch.float32, device="cuda") + pe


def peer_tensor(tensor: torch.Tensor, pe: int) -> torch.Tensor:
    view = anyshmem.peer(tensor, pe)
    if view is None:
        raise SystemExit(f"PE {pe} is on another node; use anyshmem.put_signal() to reach it")
    return torch.from_dlpack(view)


def main() -> None:
    anyshmem.init()
    me, n_pes = anyshmem.my_pe(), anyshmem.n_pes()
    following, previous = (me + 1) % n_pes, (me - 1) % n_pes
    inbox = torch.from_dlpack(anyshmem.zeros(SIZE, torch.float32))
    arrived = torch.from_dlpack(anyshmem.zeros(1, torch.int64))

    tiles = triton.cdiv(SIZE, TILE)
    scale_and_send[(tiles,)](
        peer_tensor(inbox, following),
        values_of(me),
        peer_tensor(arrived, following),
        SIZE,
        2.0,
        TILE,
    )
    anyshmem.signal_wait(arrived, "==", tiles)
    torch.testing.assert_close(inbox, 2 * values_of(previous), rtol=0, atol=0)

    print(f"PE {me} got {SIZE} values from the Triton kernel of PE {previous}")
    anyshmem.finalize()


if __name__ == "__main__":
    main()
