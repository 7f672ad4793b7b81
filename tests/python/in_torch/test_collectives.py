"""Each collective leaves in its tensors what gloo leaves there."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed import ReduceOp
from torch.utils._pytree import tree_map_only

from .ranks import DEVICE, RANK, SIZE, assert_same, draw, full

LAST = SIZE - 1
INTEGERS = ["uint8", "int8", "int32", "int64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
Make = Callable[..., Tensor]


def rows_between(sender: int, receiver: int) -> int:
    return (2 * sender + 3 * receiver) % 4


INCOMING = [rows_between(rank, RANK) for rank in range(SIZE)]
OUTGOING = [rows_between(RANK, rank) for rank in range(SIZE)]


def each(make: Make) -> list[Tensor]:
    return [make(2) for _ in range(SIZE)]


# Each entry makes a call's arguments, given a function that makes a tensor of so many rows.
CALLS: dict[str, Callable[[Make], tuple[Any, ...]]] = {
    "all_reduce": lambda make: (make(3),),
    "all_reduce_coalesced": lambda make: (each(make),),
    "broadcast": lambda make: (make(3), LAST),
    "all_gather": lambda make: (each(make), make(2)),
    "all_gather_coalesced": lambda make: ([each(make) for _ in range(SIZE)], each(make)),
    "all_gather_into_tensor": lambda make: (make(2 * SIZE), make(2)),
    "reduce_scatter": lambda make: (make(2), each(make)),
    "reduce_scatter_tensor": lambda make: (make(2), make(2 * SIZE)),
    "gather": lambda make: (make(2), each(make) if RANK == LAST else None, LAST),
    "scatter": lambda make: (make(2), each(make) if RANK == LAST else None, LAST),
    "all_to_all_single": lambda make: (make(2 * SIZE), make(2 * SIZE)),
    "all_to_all_single uneven": lambda make: (
        make(sum(INCOMING)),
        make(sum(OUTGOING)),
        INCOMING,
        OUTGOING,
    ),
}
LAYOUTS: dict[str, Callable[[Tensor], Tensor]] = {
    "plain": lambda tensor: tensor.to(DEVICE, copy=True),
    "transposed": lambda tensor: tensor.T.to(DEVICE, copy=True).contiguous().T,
    "host parameter": lambda tensor: torch.nn.Parameter(tensor.T.contiguous().T),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("layout", "columns", "async_op"),
    [("plain", 5, False), ("plain", 30_001, True), ("transposed", 7, True)]
    + [("host parameter", 3, False)],
)
@pytest.mark.parametrize("name", CALLS)
def test_a_collective_agrees_with_gloo(
    gloo: dist.ProcessGroup, name: str, layout: str, columns: int, async_op: bool
) -> None:
    call = getattr(dist, name.split()[0])
    expected = CALLS[name](lambda rows: draw(rows, columns))
    ours = tree_map_only(Tensor, LAYOUTS[layout], expected)
    work = call(*ours, async_op=async_op)
    call(*expected, group=gloo)
    if async_op:
        work.wait()
    assert_same(ours, expected)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS + ["bool"])
def test_every_reduction_agrees_with_gloo(gloo: dist.ProcessGroup, dtype: str) -> None:
    values = draw(131, dtype=getattr(torch, dtype))
    bitwise = [] if values.is_floating_point() else ["BAND", "BOR", "BXOR"]
    for name in ["SUM", "PRODUCT", "MIN", "MAX", *bitwise]:
        ours, expected = values.to(DEVICE, copy=True), values.clone()
        dist.all_reduce(ours, getattr(ReduceOp, name))
        dist.all_reduce(expected, getattr(ReduceOp, name), gloo)
        assert_same(ours, expected != 0 if dtype == "bool" else expected)


def test_averages_scaled_sums_and_complex_sums(gloo: dist.ProcessGroup) -> None:
    values = torch.randn(100, 2)
    total = values.clone()
    dist.all_reduce(total, group=gloo)
    for op, factor in [(ReduceOp.AVG, 1 / SIZE), (dist._make_nccl_premul_sum(0.5), 0.5)]:
        ours = values.to(DEVICE, copy=True)
        dist.all_reduce(ours, op)
        torch.testing.assert_close(ours.cpu(), total * factor)
    conjugated = torch.view_as_complex(values).to(DEVICE, copy=True).conj()
    dist.group.WORLD.allreduce([conjugated]).wait()
    torch.testing.assert_close(conjugated.cpu(), torch.view_as_complex(total).conj())


def test_reduce_changes_only_the_root(gloo: dist.ProcessGroup) -> None:
    values = draw(9)
    ours, expected = values.to(DEVICE, copy=True), values.clone()
    dist.reduce(ours, LAST)
    dist.reduce(expected, LAST, group=gloo)
    assert_same(ours, expected if RANK == LAST else values)


@pytest.mark.parametrize("dtype", [torch.bool, torch.complex128, torch.float8_e4m3fn, torch.int16])
def test_lists_may_be_uneven_and_of_any_dtype(dtype: torch.dtype) -> None:
    """Gloo has none of these."""

    def part(sender: int, receiver: int) -> Tensor:
        return (torch.arange(rows_between(sender, receiver)) + sender).to(dtype).to(DEVICE)

    expected = [part(rank, RANK) for rank in range(SIZE)]
    ours = [torch.zeros_like(tensor) for tensor in expected]
    dist.all_to_all(ours, [part(RANK, rank) for rank in range(SIZE)])
    assert_same(ours, expected)

    expected = [part(rank, 0) for rank in range(SIZE)]
    ours = [torch.zeros_like(tensor) for tensor in expected]
    dist.all_gather(ours, part(RANK, 0))
    assert_same(ours, expected)


def test_reduce_scatter_takes_uneven_parts() -> None:
    ours = full(0, RANK)
    dist.reduce_scatter(ours, [full(rank, rank) for rank in range(SIZE)])
    assert_same(ours, full(RANK * SIZE, RANK))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_part_may_lie_within_the_whole() -> None:
    whole = full(RANK, SIZE, 6)
    dist.all_gather_into_tensor(whole, whole[RANK])
    assert whole[:, 5].tolist() == list(range(SIZE))
    dist.reduce_scatter_tensor(whole[RANK], whole)
    assert_same(whole[RANK], full(RANK * SIZE, 6))


def test_scalars_empty_tensors_and_inference_tensors() -> None:
    scalar, empty = full(1), full(1, 0, 3)
    with torch.inference_mode():
        strided = full(1, 4, 2)[:, 0]
    for tensor in (scalar, empty, strided):
        dist.all_reduce(tensor, async_op=True).wait()
        assert (tensor == SIZE).all()


def test_objects_travel() -> None:
    objects = [{"rank": rank, "text": "x" * 100 * rank} for rank in range(SIZE)]
    everyone: list[object] = [None] * SIZE
    dist.all_gather_object(everyone, objects[RANK])
    assert everyone == objects

    at_root = [None] * SIZE if RANK == LAST else None
    dist.gather_object(objects[RANK], at_root, LAST)
    box: list[object] = [at_root]
    dist.broadcast_object_list(box, LAST)
    assert box == [objects]
    dist.scatter_object_list(box, at_root, LAST)
    assert box == [objects[RANK]]


def test_calls_keep_their_order_whenever_they_are_waited_for() -> None:
    tensor = full(1, 1000)
    works = [dist.all_reduce(tensor, async_op=True) for _ in range(3)]
    dist.all_reduce(tensor)
    future = dist.all_reduce(tensor, async_op=True).get_future()
    assert_same(future.then(lambda done: done.value()[0] + 1).wait(), full(SIZE**5 + 1, 1000))
    dist.barrier(async_op=True).wait()
    assert all(work.wait() and work.is_completed() for work in works)


def test_calls_can_be_coalesced() -> None:
    tensors = [full(1, 3), full(2, 4)]
    with dist._coalescing_manager(device=DEVICE, async_ops=True) as manager:
        for tensor in tensors:
            dist.all_reduce(tensor)
    manager.wait()
    assert_same(tensors, [full(SIZE, 3), full(2 * SIZE, 4)])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_bad_argument_is_refused_and_the_group_goes_on() -> None:
    tensor = full(1, 2 * SIZE + 1)
    refused: list[tuple[str, Callable[[], object]]] = [
        ("all_reduce: BAND is not defined", lambda: dist.all_reduce(tensor, ReduceOp.BAND)),
        ("all_reduce: .* must be dense", lambda: dist.all_reduce(tensor.to_sparse())),
        ("all_reduce: a tensor is on meta", lambda: dist.all_reduce(tensor.to("meta"))),
        ("broadcast: rank 99 is outside", lambda: dist.broadcast(tensor, group_src=99)),
        ("all_gather: a list has 1 tensors", lambda: dist.all_gather([tensor], tensor)),
        (
            "all_gather_into_tensor: .* for each",
            lambda: dist.all_gather_into_tensor(tensor, tensor),
        ),
        ("all_to_all_single: .* split equally", lambda: dist.all_to_all_single(tensor, tensor + 1)),
    ]
    for message, call in refused:
        with pytest.raises((TypeError, ValueError), match=f"rank {RANK}: {message}"):
            call()
    dist.all_reduce(tensor)
    assert (tensor == SIZE).all()
