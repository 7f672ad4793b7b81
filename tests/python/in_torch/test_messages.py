"""Sending and receiving."""

import anyshmem
import pytest
import torch
import torch.distributed as dist
from anyshmem._torch_slots import GraphSlots

from .ranks import AFTER, BEFORE, DEVICE, RANK, SIZE, assert_same, draw, full

LONG = 1_200_001  # So many floats fill a slot several times.


@pytest.mark.parametrize("count", [0, 3, LONG])
@pytest.mark.parametrize("way", ["send first", "receive first", "batch"])
def test_a_ring_agrees_with_gloo(gloo: dist.ProcessGroup, way: str, count: int) -> None:
    def pass_on(sent: torch.Tensor, group: dist.ProcessGroup | None) -> torch.Tensor:
        got = torch.full_like(sent, -1)
        ops = [
            dist.P2POp(dist.isend, sent, AFTER, group),
            dist.P2POp(dist.irecv, got, BEFORE, group),
        ]
        if way == "batch":
            works = dist.batch_isend_irecv(ops)
        else:
            order = ops if way == "send first" else ops[::-1]
            works = [op.op(op.tensor, op.peer, group) for op in order]
        for work in works:
            work.wait()
        return got

    values = draw(count)
    assert_same(pass_on(values.to(DEVICE), None), pass_on(values, gloo))


def test_tags_and_groups_keep_messages_apart() -> None:
    other = dist.new_group()
    addresses = [(None, 1), (other, 1), (None, 2), (None, 2)]
    sends = [dist.isend(full(i, LONG), AFTER, *to) for i, to in enumerate(addresses)]
    for index in (2, 1, 3, 0):
        got = full(-1, LONG)
        assert dist.recv(got, BEFORE, *addresses[index]) == BEFORE
        assert (got == index).all()
    assert all(send.wait() for send in sends)
    dist.destroy_process_group(other)


def test_a_receive_from_anyone_names_the_sender() -> None:
    if RANK != 0:
        dist.send(full(RANK, 2), 0, tag=7)
        return
    got = full(0, 2)
    senders = sorted((dist.recv(got, tag=7), int(got[0])) for _ in range(SIZE - 1))
    assert senders == [(rank, rank) for rank in range(1, SIZE)]


def test_strided_tensors_and_objects_travel_within_a_subgroup() -> None:
    pair = dist.new_group([SIZE - 2, SIZE - 1])
    values = torch.arange(12, device=DEVICE).view(3, 4)
    if RANK == SIZE - 2:
        dist.send(values.T, SIZE - 1, pair)
        dist.send_object_list(["text", 5], SIZE - 1, pair)
    elif RANK == SIZE - 1:
        got, objects = torch.zeros_like(values), [None, None]
        dist.recv(got.T, SIZE - 2, pair)
        dist.recv_object_list(objects, SIZE - 2, pair)
        assert torch.equal(got, values) and objects == list[object](["text", 5])
    dist.destroy_process_group(pair)


def test_a_receive_of_something_else_gives_both_sides() -> None:
    sends = [dist.isend(full(value, 4), AFTER) for value in (1, 2)]
    both = f"rank {BEFORE} has sent 4 elements of float32, but the tensor has 5 elements of int32"
    with pytest.raises(anyshmem.Error, match=f"rank {RANK}: recv: {both}"):
        dist.recv(full(0, 5).int(), BEFORE)
    got = full(0, 4)
    dist.recv(got, BEFORE)
    assert (got == 2).all() and all(send.wait() for send in sends)


def test_destroying_a_group_ends_the_receives_that_got_nothing() -> None:
    group = dist.new_group()
    work = dist.irecv(full(0, 4), BEFORE, group)
    dist.destroy_process_group(group)
    with pytest.raises(anyshmem.Error, match=f"rank {BEFORE} left the group"):
        work.wait()
    send = dist.isend(full(1, 4), AFTER)
    assert dist.recv(full(0, 4), BEFORE) == BEFORE and send.wait()


def test_the_slots_of_graphs_can_be_used_again_and_again() -> None:
    """This runs the calls that a graph would capture, so that it needs no GPU."""
    slots = GraphSlots()
    for turn in range(3):
        data = full(turn if RANK == 0 else -1, LONG)
        if RANK == 0:
            slots.send(1, data.view(torch.uint8), None)
        elif RANK == 1:
            slots.receive(0, data.view(torch.uint8), None)
            assert (data == turn).all()
    dist.barrier()
