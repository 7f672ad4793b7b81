"""The ways to bootstrap a job."""

import functools
import ipaddress
import itertools
import os
import socket
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _core

_torchrun_inits = itertools.count()


class _InitOptions(NamedTuple):
    """With the defaults, the library asks the launcher."""

    unique_id: bytes | None = None
    rank: int = 0
    size: int = 0
    mpi_comm: int = 0


def _address_towards_master() -> str | None:
    """This machine's address on the way to torchrun's master, unless that is loopback."""
    family, kind, _, _, master = socket.getaddrinfo(
        os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"], type=socket.SOCK_DGRAM
    )[0]
    with socket.socket(family, kind) as probe:
        probe.connect(master)  # A datagram socket sends nothing; it only looks the route up.
        address: str = probe.getsockname()[0]
    return None if ipaddress.ip_address(address).is_loopback else address


def _spans_machines(ranks: Iterable[int]) -> bool:
    """Whether torchrun has put any of these ranks on another machine than this one."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return False
    first = int(os.environ["RANK"]) - int(os.environ.get("LOCAL_RANK", 0))
    count = int(os.environ.get("LOCAL_WORLD_SIZE", os.environ["WORLD_SIZE"]))
    return any(rank not in range(first, first + count) for rank in ranks)


def _unique_id_for(ranks: Iterable[int]) -> bytes:
    """An id for ranks on several machines listens where torchrun's own traffic goes."""
    chosen = any(map(os.environ.get, ("ANYSHMEM_INTERFACE", "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME")))
    if chosen or not _spans_machines(ranks) or not (address := _address_towards_master()):
        return _core.unique_id()
    os.environ["ANYSHMEM_INTERFACE"] = address
    try:
        return _core.unique_id()
    finally:
        del os.environ["ANYSHMEM_INTERFACE"]


def _by_communicator(comm: Any) -> _InitOptions:
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"init: comm is {comm!r}, but must be a live mpi4py intracommunicator")
    return _InitOptions(mpi_comm=MPI._addressof(comm))


def _by_group(group: Any) -> _InitOptions:
    import torch.distributed as dist

    if not isinstance(group, dist.ProcessGroup):
        raise TypeError(f"init: group is {group!r}, but must be a process group of this process")
    rank = dist.get_rank(group)
    box = [_unique_id_for(dist.get_process_group_ranks(group)) if rank == 0 else None]
    dist.broadcast_object_list(box, src=dist.get_global_rank(group, 0), group=group)
    return _InitOptions(box[0], rank, dist.get_world_size(group))


@functools.cache
def _torchrun_store() -> tuple[Any, int, int]:
    """The store is never closed, since rank 0 may be the store's server."""
    import torch.distributed as dist

    store, rank, size = next(dist.rendezvous("env://"))
    return store, rank, size


def _is_under_torchrun() -> bool:
    """A child of a PE has torchrun's variables too, but the library knows that it is alone."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or "ANYSHMEM_JOB" in os.environ:
        return False
    return _core.n_pes() > 1


def _by_torchrun() -> _InitOptions:
    store, rank, size = _torchrun_store()
    # The store outlives both a job and a restart of the workers.
    key = f"anyshmem/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{next(_torchrun_inits)}"
    if rank == 0:
        store.set(key, _unique_id_for(range(size)).hex())
    return _InitOptions(bytes.fromhex(store.get(key).decode()), rank, size)


def init(
    *,
    comm: Any = None,
    group: Any = None,
    unique_id: bytes | None = None,
    rank: int | None = None,
    size: int | None = None,
    host_heap: bool = False,
) -> None:
    """Joins a job. Collective. Calls nest: only the first one and the last finalize() act.

    The job is that of an mpi4py communicator, of a torch.distributed group, or of a unique id with
    a rank and a size. By default it is the launcher's: anyshmem-run, torchrun, mpirun, srun or
    none. With host_heap, arrays are in host memory even on a GPU.

    A nested call raises if it names other processes than the running job's, or another order.
    """
    if sum(way is not None for way in (comm, group, unique_id)) > 1:
        raise TypeError("init: give only one of comm, group and unique_id")
    if len({part is None for part in (unique_id, rank, size)}) > 1:
        raise TypeError("init: unique_id, rank and size go together")

    if rank is not None and size is not None:
        options = _InitOptions(unique_id, rank, size)
    elif comm is not None:
        options = _by_communicator(comm)
    elif group is not None:
        options = _by_group(group)
    elif _core.is_initialized():
        options = _InitOptions()
    elif _is_under_torchrun():
        options = _by_torchrun()
    else:
        options = _InitOptions()
    _core._init(*options, host_heap)
