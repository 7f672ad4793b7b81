"""The operators of torch.ops.anyshmem, and torch.compile."""

import os
from collections.abc import Callable
from typing import Any

import anyshmem
import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch.nn.functional as F
from torch import Tensor

from .ranks import AFTER, BEFORE, DEVICE, RANK, SIZE, assert_same, draw, full

ops = torch.ops.anyshmem

# Inductor takes many seconds to build its first kernel, so it is only used on request.
COMPILER = os.environ.get("TEST_COMPILER", "aot_eager")


def compiled(function: Callable[..., Any], backend: str = COMPILER) -> Any:
    return torch.compile(function, fullgraph=True, backend=backend)


def gathered(values: Tensor, gloo: dist.ProcessGroup) -> Tensor:
    parts = [torch.empty_like(values) for _ in range(SIZE)]
    dist.all_gather(parts, values, gloo)
    return torch.stack(parts)


def expected_of(everyone: Tensor) -> list[Tensor]:
    """An all-reduce, an all-gather, a reduce-scatter, an alltoall and a broadcast from rank 1."""
    total = everyone.sum(0)
    return [total, everyone.flatten(0, 1), total[RANK : RANK + 1], everyone[:, RANK], everyone[1]]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pytorchs_collectives_compile_whole(gloo: dist.ProcessGroup) -> None:
    def function(values: Tensor) -> list[Tensor]:
        world, total = dist.group.WORLD, values.clone()
        dist.all_reduce(total)
        return [
            total,
            functional.all_gather_tensor(values, 0, world),
            functional.reduce_scatter_tensor(values, "sum", 0, world),
            functional.all_to_all_single(values, None, None, world),
            functional.broadcast(values, 1, world),
        ]

    values = draw(SIZE, 8)
    assert_same(compiled(function)(values.to(DEVICE)), expected_of(gathered(values, gloo)))


def test_our_collectives_run_and_compile_whole(gloo: dist.ProcessGroup) -> None:
    name = dist.group.WORLD.group_name

    def function(values: Tensor) -> list[Tensor]:
        return [
            ops.reduce(values),
            ops.fcollect(values, name),
            ops.reduce_scatter(values, "sum", name),
            ops.alltoall(values),
            ops.broadcast(values, 1),
        ]

    values = draw(SIZE, 8)
    expected = expected_of(gathered(values, gloo))
    for version in (function, compiled(function)):
        assert_same(version(values.to(DEVICE)), expected)
    with pytest.raises(ValueError, match="reduce: group '.*' is no process group of the anyshmem"):
        ops.reduce(values, "sum", gloo.group_name)


def test_the_fused_norm_and_device_counts_compile_whole(gloo: dist.ProcessGroup) -> None:
    def function(values: Tensor, residual: Tensor, weight: Tensor, rows: Tensor) -> Any:
        normed = ops.reduce_rms_norm(values, residual, weight, 1e-5)
        return normed, *ops.alltoall_rows(values, rows, SIZE * SIZE)

    values, residual, weight = draw(SIZE, 64), draw(SIZE, 64), draw(64)
    everyone = gathered(values, gloo)
    total = residual + everyone.sum(0)
    # Rank r sends its first r rows to rank 0, and nothing to the others.
    rows = torch.tensor([RANK] + [0] * (SIZE - 1))
    arrived = torch.cat([everyone[rank, : rank if RANK == 0 else 0] for rank in range(SIZE)])
    for version in (function, compiled(function)):
        arguments = [tensor.to(DEVICE, copy=True) for tensor in (values, residual, weight, rows)]
        normed, dest, counts = version(*arguments)
        assert_same(arguments[1], total)
        torch.testing.assert_close(normed.cpu(), F.rms_norm(total, [64], weight, 1e-5))
        assert counts.tolist() == [rank if RANK == 0 else 0 for rank in range(SIZE)]
        assert_same(dest[: len(arrived)], arrived)


def test_one_sided_operators_run_and_compile_whole() -> None:
    inbox = torch.from_dlpack(anyshmem.zeros(4))
    ready = torch.from_dlpack(anyshmem.zeros(1, "int64"))

    def function(inbox: Tensor, ready: Tensor, values: Tensor, turn: int) -> Tensor:
        ops.put_signal(inbox, values, ready, turn, AFTER)
        ops.signal_wait(ready, ">=", turn, [inbox])
        return inbox + 1

    # Of the backends that trace mutations, only Inductor leaves them in the symmetric memory.
    backend = "inductor" if COMPILER == "inductor" else "eager"
    for turn, version in enumerate((function, compiled(function, backend)), 1):
        assert_same(version(inbox, ready, full(RANK * turn, 4), turn), full(BEFORE * turn + 1, 4))
        ops.barrier([inbox])

    fetched = full(0, 4)
    ops.put(inbox, full(RANK, 4), AFTER)
    ops.fence([inbox, ready])
    ops.signal(ready, 10, AFTER, "add")
    ops.quiet([inbox, ready])
    ops.get(fetched, inbox, AFTER)
    ops.signal_wait(ready, "==", 12, [inbox])
    assert_same([fetched, inbox], [full(RANK, 4), full(BEFORE, 4)])
    dist.barrier()
