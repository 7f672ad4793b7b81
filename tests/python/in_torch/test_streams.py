"""PyTorch's rules for streams and tensors' lifetimes, and graphs."""

from collections.abc import Callable
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch import Tensor

from .ranks import AFTER, BEFORE, RANK, SIZE, assert_same, full, needs_gpu

pytestmark = [needs_gpu, pytest.mark.filterwarnings("ignore::FutureWarning")]

COUNT = 1 << 20


def hold_up_the_stream() -> None:
    torch.cuda._sleep(50_000_000)  # It counts cycles, so this is some 30 ms.


@pytest.mark.parametrize("async_op", [False, True])
def test_a_call_follows_its_stream_and_the_groups_earlier_calls(async_op: bool) -> None:
    first, second = full(0, COUNT), full(2, COUNT)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        if RANK == 0:
            hold_up_the_stream()
        first += 1
        work = dist.all_reduce(first, async_op=async_op)
    dist.all_reduce(second)
    if work:
        work.wait(timedelta(seconds=30))
    assert_same([first, second], [full(SIZE, COUNT), full(2 * SIZE, COUNT)])


@pytest.mark.parametrize("keeps_work", [False, True])
def test_a_dropped_input_is_not_reused_while_the_call_needs_it(keeps_work: bool) -> None:
    group, result = dist.group.WORLD, full(0, SIZE, COUNT)
    dist.barrier()
    if RANK == 0:
        hold_up_the_stream()
    # The other ranks' side streams wait in this barrier, while their current streams go on.
    works = [dist.barrier(async_op=True), group._allgather_base(result, full(1, COUNT))]
    if not keeps_work:
        works.clear()
    scribbles = [full(-1, COUNT) for _ in range(4)]
    dist.barrier()
    assert (result == 1).all() and all((scribble == -1).all() for scribble in scribbles)


def test_messages_follow_their_streams() -> None:
    sent, got = full(0, COUNT), full(0, COUNT)
    hold_up_the_stream()
    sent += RANK
    got -= 1
    for work in [dist.isend(sent, AFTER), dist.irecv(got, BEFORE)]:
        work.wait()
    assert (got == BEFORE).all()


def replayed(function: Callable[[Tensor], Tensor], count: int) -> list[Tensor]:
    """Captures the function, and gives its results for RANK and for RANK + 1 in every element."""
    values, graph = full(0, count), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function(values)
    results = []
    for turn in range(2):
        values.fill_(RANK + turn)
        graph.replay()
        results.append(result.clone())
    torch.cuda.synchronize()
    return results


@pytest.mark.parametrize("async_op", [False, True])
def test_a_graph_captures_a_groups_first_calls(async_op: bool) -> None:
    group = dist.new_group()

    def function(values: Tensor) -> Tensor:
        total, everyone = values.clone(), values.new_empty(SIZE * 100)
        works = [
            dist.all_reduce(total, group=group, async_op=async_op),
            dist.all_gather_into_tensor(everyone, total, group, async_op),
            dist.barrier(group, async_op),
        ]
        for work in filter(None, works):
            work.wait()
        return everyone + 1

    base = sum(range(SIZE)) + 1
    assert_same(replayed(function, 100), [full(base + SIZE * turn, SIZE * 100) for turn in (0, 1)])
    eager = full(1, 3)
    dist.all_reduce(eager, group=group)
    assert (eager == SIZE).all()
    dist.destroy_process_group(group)


def test_a_graph_captures_uneven_splits() -> None:
    def function(values: Tensor) -> Tensor:
        result = values.new_empty(SIZE * (RANK + 1))
        dist.all_to_all_single(result, values, [RANK + 1] * SIZE, list(range(1, SIZE + 1)))
        return result

    senders = torch.arange(float(SIZE)).repeat_interleave(RANK + 1)
    assert_same(replayed(function, sum(range(SIZE + 1))), [senders, senders + 1])


@pytest.mark.parametrize("count", [10, COUNT])
def test_a_graph_captures_a_ring_of_messages(count: int) -> None:
    def function(values: Tensor) -> Tensor:
        got = torch.empty_like(values)
        for work in [dist.isend(values, AFTER), dist.irecv(got, BEFORE)]:
            work.wait()
        return got

    assert_same(replayed(function, count), [full(BEFORE + turn, count) for turn in (0, 1)])


@pytest.mark.parametrize("tokens", [16, 64])
def test_waiting_calls_leave_a_late_rank_room_for_a_matrix_product(tokens: int) -> None:
    """Such a product needs whole multiprocessors, which ranks on one GPU could keep from it."""
    x, residual = (full(value, tokens, 4096).bfloat16() for value in (1, 0))
    matrix = torch.eye(4096, dtype=torch.bfloat16, device=x.device)
    weight = torch.ones_like(x[0])
    for late in [None, *range(SIZE)]:  # The first turn loads the kernels.
        if late == RANK:
            hold_up_the_stream()
        x = torch.ops.anyshmem.reduce_rms_norm(x @ matrix, residual, weight, 0.0)
        total = x @ matrix
        dist.all_reduce(total)
        x = total @ matrix / SIZE
    assert (x == 1).all() and (residual == SIZE * (SIZE + 1)).all()
