"""Starts a job in the way that the argument names, and prints who is in it."""

import os
import sys

import anyshmem
import numpy as np


def report() -> None:
    members = anyshmem.zeros(1, "int64")
    for pe in range(anyshmem.n_pes()):
        anyshmem.atomic_add(members, 1, pe)
    anyshmem.barrier()
    count = np.zeros(1, np.int64)
    anyshmem.get(count, members, anyshmem.my_pe())
    os.write(1, f"PE {anyshmem.my_pe()} of {count[0]}\n".encode())
    anyshmem.finalize()


def by_launcher() -> None:
    for _ in range(2):
        anyshmem.init()
        report()


def by_group() -> None:
    import torch.distributed as dist

    dist.init_process_group("gloo")
    group = dist.new_group([1, 2])
    if dist.get_rank() != 0:
        anyshmem.init(group=group)
        report()
    dist.barrier()
    dist.destroy_process_group()


def by_communicator() -> None:
    from mpi4py import MPI

    anyshmem.init(comm=MPI.COMM_WORLD.Split(color=int(MPI.COMM_WORLD.rank == 0)))
    report()


globals()[f"by_{sys.argv[1]}"]()
