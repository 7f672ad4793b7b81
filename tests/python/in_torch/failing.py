"""Two ranks fail in one way after another, and print what they are told. Rank 1 dies at the end.

Usage: RANK=<0 or 1> WORLD_SIZE=2 TEST_STORE=<file> python -m in_torch.failing
"""

import os
import time
from collections.abc import Callable
from datetime import timedelta

import anyshmem
import torch.distributed as dist

from .ranks import RANK, full

store = dist.FileStore(os.environ["TEST_STORE"])


def impatient_group() -> dist.ProcessGroup:
    """Its timeout also holds while it is made, so the ranks come to that together."""
    dist.barrier()
    return dist.new_group(timeout=timedelta(seconds=2))


def only_rank_0(name: str, call: Callable[[], object]) -> None:
    """Rank 1 stays out of the library until the call has ended."""
    if RANK == 1:
        store.wait([name])
        return
    try:
        call()
        anyshmem.synchronize()
    finally:
        store.set(name, "ended")


def size() -> None:
    dist.all_reduce(full(1, 4 + RANK))


def dtype() -> None:
    tensor = full(1, 4)
    dist.all_reduce(tensor.int() if RANK else tensor, async_op=True).wait()


def absent() -> None:
    group = impatient_group()
    only_rank_0("absent", lambda: dist.all_reduce(full(1, 4), group=group))


def silent() -> None:
    group = impatient_group()
    only_rank_0("silent", lambda: dist.recv(full(1, 4), 1, group))


def unmade() -> None:
    only_rank_0("unmade", lambda: dist.new_group(timeout=timedelta(seconds=0.2)))


def left_a_collective() -> None:
    if RANK == 0:
        dist.all_reduce(full(1, 4))


def left_a_receive() -> None:
    if RANK == 0:
        dist.recv(full(1, 4), 1)


def dead() -> None:
    dist.barrier()
    if RANK == 1:
        time.sleep(0.2)
        os._exit(0)
    dist.all_reduce(full(1, 4))


for case in (size, dtype, absent, silent, unmade, left_a_collective, left_a_receive, dead):
    dist.init_process_group("anyshmem", store=store, rank=RANK, world_size=2)
    try:
        case()
        if RANK == 0 or case in (size, dtype):
            anyshmem.synchronize()
    except anyshmem.Error as error:
        print(f"{case.__name__}: {error}", flush=True)
    dist.destroy_process_group()
