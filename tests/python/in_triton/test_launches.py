"""Every PE runs these on its GPU, in step: anyshmem-run -n 3 python -m pytest -x <this file>

Each test has a job of its own, so kernels also meet a second init.
"""

import operator
import random
import time
from collections.abc import Iterator
from typing import Any

import anyshmem
import anyshmem.triton as shmem
import pytest
import torch

import kernels

WIDTH = kernels.WIDTH.value


@pytest.fixture(autouse=True)
def job(request: pytest.FixtureRequest) -> Iterator[None]:
    anyshmem.init()
    yield
    if not request.session.testsfailed:
        anyshmem.finalize()


def zeros(count: int, dtype: Any = torch.int64) -> Any:
    return torch.from_dlpack(anyshmem.zeros(count, dtype))


def rows(count: int, dtype: Any = torch.int64) -> Any:
    return torch.full((count, WIDTH), 77, dtype=dtype, device="cuda")


def agreed(recorded: Any) -> Any:
    """The value of each row, which all threads must have seen."""
    anyshmem.synchronize()
    assert (recorded == recorded[:, :1]).all()
    return recorded[:, 0].tolist()


def test_transfers_move_their_elements_and_no_others() -> None:
    me, n_pes, capacity = anyshmem.my_pe(), anyshmem.n_pes(), 40_000
    inbox, outbox, signal = zeros(capacity, torch.int16), zeros(capacity, torch.int16), zeros(1)
    model, chance = torch.zeros(capacity, dtype=torch.int16), random.Random(15)
    cases = [(count, way) for count in (-1, 0, 1, 7, 100, 4096, 33_333) for way in range(6)]
    for turn, (count, way) in enumerate(cases, 1):
        to, start, moved = chance.choice([0, 1, 8, 13]), chance.choice([0, 3, 8]), max(count, 0)
        seeded = torch.Generator().manual_seed(turn)
        data = torch.randint(1, 30_000, (n_pes, capacity), generator=seeded, dtype=torch.int16)
        seen = torch.zeros_like(inbox)
        buffers = inbox[to:], outbox[start:], data[me].cuda(), seen
        kernels.pass_on[(1,)](*buffers, signal, count, way, turn)
        anyshmem.synchronize()
        model[to : to + moved] = data[me - 1, :moved]
        assert torch.equal(seen[:moved].cpu(), data[me - 1, :moved]), (count, way)
        assert torch.equal(inbox.cpu(), model), (count, way)
        anyshmem.barrier()


@pytest.mark.parametrize(("dtype", "bits"), [(torch.int32, 32), (torch.int64, 64)])
def test_atomics_act_once_and_every_thread_gets_the_result(dtype: Any, bits: int) -> None:
    words, chance, half = zeros(3, dtype), random.Random(bits), 1 << bits - 1
    for _ in range(10):
        operands = [chance.randrange(-half, half) >> chance.randrange(bits) for _ in range(6)]
        values = operands[:1]
        updates = operator.add, operator.xor, operator.and_, operator.or_
        for update, operand in zip(updates, operands[1:], strict=False):
            values.append((update(values[-1], operand) + half) % (2 * half) - half)
        olds = rows(8, dtype)
        kernels.apply_atomics[(1,)](words[1:], torch.tensor(operands, dtype=dtype).cuda(), olds)
        assert agreed(olds) == [*values, operands[5], operands[5], values[-1]]
    anyshmem.barrier()
    assert words.tolist() == [0, values[-1], 0]


@pytest.mark.parametrize("warps", [1, 32])
def test_each_program_takes_one_ticket(warps: int) -> None:
    programs, n_pes = 200, anyshmem.n_pes()
    counter, tickets = zeros(1), rows(programs)
    kernels.take_ticket[(programs,)](counter, tickets, num_warps=warps)
    ours, everyones = zeros(programs), zeros(programs * n_pes)
    ours.copy_(torch.tensor(agreed(tickets)))
    anyshmem.fcollect(everyones, ours)
    assert sorted(everyones.tolist()) == list(range(programs * n_pes))


def test_waits_compare_in_the_variables_type() -> None:
    real, small, signal, seen = zeros(1, torch.float64), zeros(2, torch.int8), zeros(1), rows(2)
    kernels.await_numbers[(1,)](real, small, signal, seen)
    view = anyshmem.peer(signal, (anyshmem.my_pe() + 1) % anyshmem.n_pes())
    assert agreed(seen) == [0x123456789ABCDEF, 0 if view is None else view.address]
    assert (real.item(), small.tolist()) == (-0.1, [-3, -3])


def test_a_kernel_outlives_its_job_and_comes_back_from_the_cache() -> None:
    for from_cache in (False, False, True):
        if from_cache:
            kernels.raise_own.device_caches.clear()
        signal = zeros(1)
        kernels.raise_own[(1,)](signal)
        assert signal.item() == 1
        anyshmem.finalize()
        with pytest.raises(anyshmem.Error, match="raise_own: launched before anyshmem.init"):
            kernels.raise_own[(1,)](signal)
        anyshmem.init()


def test_a_loaded_kernel_can_end_a_wait() -> None:
    signal, waiting, raising = zeros(1), torch.cuda.Stream(), torch.cuda.Stream()
    kernels.raise_own.device_caches.clear()
    shmem.load(kernels.raise_own, signal)
    assert signal.item() == 0
    with torch.cuda.stream(waiting):
        kernels.await_one[(1,)](signal)
    time.sleep(0.05)
    assert not waiting.query()
    with torch.cuda.stream(raising):
        kernels.raise_own[(1,)](signal)
    anyshmem.synchronize(stream=waiting)


@pytest.mark.parametrize(("pe", "debug", "cause"), [(5, False, "PE 5"), (0, True, "symmetric")])
def test_a_bad_call_is_named_and_changes_nothing(pe: int, debug: bool, cause: str) -> None:
    if anyshmem.n_pes() > 1:
        pytest.skip("it fails the job")
    dest, source = rows(1), zeros(1)
    with pytest.raises(anyshmem.Error, match=f"triton.put.*{cause}"):
        kernels.put_one[(1,)](dest, source, pe, debug=debug)
        for _ in range(500):  # A thread of the library reads the kernel's report.
            anyshmem.synchronize()
            time.sleep(0.01)
    assert (dest == 77).all()
