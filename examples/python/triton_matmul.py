"""A Triton kernel that overlaps a matrix product with its all-gather.

Each PE has some rows of A and all of B, and every PE ends with all of A @ B. A program sends its
tile of the product as soon as it has it, while other programs still multiply. That works for peers
on other nodes too.

anyshmem-run -n 2 python triton_matmul.py
"""

import statistics
from collections.abc import Callable

import anyshmem
import anyshmem.triton as shmem
import torch
import triton
import triton.language as tl

ROWS, COLUMNS, DEPTH = 4096, 4096, 1024  # Of each PE's product.
TILE, STEP = 128, 64


@triton.jit(do_not_specialize=["awaited"])
def multiply(
    a: tl.tensor,
    b: tl.tensor,
    tiles: tl.tensor,
    arrived: tl.tensor,
    awaited: tl.tensor,
    columns: tl.constexpr,
    depth: tl.constexpr,
    tile: tl.constexpr,
    step: tl.constexpr,
    gathers: tl.constexpr,
) -> None:
    program, programs = tl.program_id(0), tl.num_programs(0)
    within, inner = tl.arange(0, tile), tl.arange(0, step)
    a += (program // (columns // tile) * tile + within)[:, None] * depth + inner[None, :]
    b += inner[:, None] * columns + (program % (columns // tile) * tile + within)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for k in range(0, depth, step):
        total = tl.dot(tl.load(a + k), tl.load(b + k * columns), total)

    # The product is stored tile by tile, so that one put moves a tile.
    me, n_pes = shmem.my_pe(), shmem.n_pes()
    ours = tiles + (me * programs + program).to(tl.int64) * (tile * tile)
    tl.store(ours + within[:, None] * tile + within[None, :], total.to(tl.float16))
    if gathers:
        for distance in range(1, n_pes):
            pe = (me + distance) % n_pes
            shmem.put_signal_nbi(ours, ours, tile * tile, arrived, 1, pe, op="add")
        shmem.signal(arrived, 1, me, op="add")
        # Only one program waits, so the others always find room on the GPU.
        if program == programs - 1:
            shmem.signal_wait(arrived, ">=", awaited)
            shmem.quiet()


def random_matrix(seed: int, rows: int, columns: int) -> torch.Tensor:
    generator = torch.Generator("cuda").manual_seed(seed)
    return torch.randn(rows, columns, generator=generator, dtype=torch.float16, device="cuda")


def milliseconds(work: Callable[[], None]) -> float:
    times = []
    for _ in range(15):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        anyshmem.barrier()
        start.record()
        work()
        end.record()
        anyshmem.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times)


def main() -> None:
    anyshmem.init()
    me, n_pes = anyshmem.my_pe(), anyshmem.n_pes()
    a, b = random_matrix(me + 1, ROWS, DEPTH), random_matrix(0, DEPTH, COLUMNS)
    shape = (n_pes, ROWS // TILE, COLUMNS // TILE, TILE, TILE)
    tiles = torch.from_dlpack(anyshmem.zeros(shape, torch.float16))
    arrived = torch.from_dlpack(anyshmem.zeros(1, torch.int64))
    programs, awaited = shape[1] * shape[2], 0

    def launch(gathers: bool) -> None:
        sizes = COLUMNS, DEPTH, TILE, STEP
        multiply[(programs,)](a, b, tiles, arrived, awaited, *sizes, gathers, num_warps=8)

    def overlapped() -> None:
        nonlocal awaited
        awaited += n_pes * programs
        launch(gathers=True)

    overlapped()
    product = tiles.permute(0, 1, 3, 2, 4).reshape(n_pes * ROWS, COLUMNS)
    all_of_a = torch.cat([random_matrix(pe + 1, ROWS, DEPTH) for pe in range(n_pes)])
    torch.testing.assert_close(product.float(), all_of_a.float() @ b.float(), rtol=2e-3, atol=2e-2)

    alone = milliseconds(lambda: launch(gathers=False))
    print(
        f"PE {me} got the {n_pes * ROWS} by {COLUMNS} product that PyTorch gives, "
        f"in {milliseconds(overlapped):.3f} ms; its own rows alone take {alone:.3f} ms"
    )
    anyshmem.finalize()


if __name__ == "__main__":
    main()
