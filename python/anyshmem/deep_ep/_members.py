"""What the ranks of a buffer make together, and end together: a team and its exchanges."""

import atexit
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _core
from .._job import init
from .._torch_job import Job
from .._torch_meeting import raise_if_failed
from ._checks import Checks
from ._config import Sizes
from ._lanes import GpuLane, HostLane


class GroupMeeting:
    """A Meeting through a process group of any backend, or an mpi4py communicator."""

    def __init__(self, group: Any, comm: Any) -> None:
        self.gather: Callable[[Any], list[Any]]
        if isinstance(group, dist.ProcessGroup):
            self.me, size = group.rank(), group.size()

            def gather(ours: Any) -> list[Any]:
                everyones = [None] * size
                dist.all_gather_object(everyones, ours, group)
                return everyones

            self.gather = gather
        elif group is None and hasattr(comm, "allgather"):
            self.me, self.gather = comm.Get_rank(), comm.allgather
        else:
            raise TypeError(
                f"Buffer: group is {group!r} and comm is {comm!r}, but it takes a process group of "
                "this process, or None and an mpi4py communicator"
            )
        self.ranks = self.gather(dist.get_rank() if dist.is_initialized() else self.me)

    def allgather(self, ours: bytes) -> list[bytes]:
        return self.gather(ours)

    def error(self, cause: str) -> _core.Error:
        return _core.Error(f"rank {self.ranks[self.me]}: Buffer: {cause}")


class Route(NamedTuple):
    """Where a dispatch has sent each token."""

    exchange: _core._Exchange
    routing: _core._Routing
    memory: Tensor


_live: list["Members"] = []


class Members:
    def __init__(self, meeting: GroupMeeting, comm: Any) -> None:
        """Collective. Without a running job, it starts one of these ranks."""
        by_mpi = comm is not None and not any(meeting.gather(_core.is_initialized()))
        if by_mpi:
            init(comm=comm)
        try:
            self._job, pes, _ = Job.enter(meeting, sends_messages=False)
        finally:
            if by_mpi:
                _core.finalize()  # The job has a count of its own by now.
        try:
            self._team = _core._join_team(pes, meeting.allgather)
        except Exception:
            self._job.leave()
            raise
        self.rank, self.ranks, self.device = meeting.me, len(pes), self._job.device
        self.lane = HostLane() if self.device.type == "cpu" else GpuLane(self.device)
        self.exchanges: list[_core._Exchange] = []
        self._is_live = True
        _live.append(self)

    def add_exchange(
        self, sizes: Sizes, movement: int, mask_after: float, counts_traffic: bool
    ) -> _core._Exchange:
        """Collective."""
        exchange = _core._Exchange(self._team, *sizes, movement, mask_after, counts_traffic)
        self.exchanges.append(exchange)
        return exchange

    def exchange_bytes(self, sizes: Sizes, movement: int) -> int:
        return _core._Exchange.bytes(self._team, *sizes, movement)

    def checks(self, call: str) -> Checks:
        checks = Checks(call, self.rank, self.ranks, self.device)
        if not self._is_live:
            raise checks.refusal("the buffer has been destroyed")
        return checks

    def empty(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def route(self, exchange: _core._Exchange, routing: _core._Routing) -> Route:
        memory = self.empty(torch.uint8, routing.bytes(self.ranks))
        routing.place(memory.data_ptr())
        return Route(exchange, routing, memory)

    def part(self) -> None:
        """Collective. A failed job only draws a warning, so that its survivors can start again."""
        if not self._is_live or not _core.is_initialized():  # A forked child has no job.
            return
        self._is_live = False
        _live.remove(self)
        try:
            self.lane.stop()
            raise_if_failed()
            while self.exchanges:
                self.exchanges.pop().destroy()
            self._team.destroy()
        except _core.Error as error:
            warnings.warn(f"destroying a buffer of a failed job: {error}", stacklevel=1)
        finally:
            self._job.leave()


@atexit.register
def _end_the_rest() -> None:
    # After an uncaught exception the process just ends, and the others name it as dead.
    if not hasattr(sys, "last_value"):
        for members in list(_live):
            members.part()
