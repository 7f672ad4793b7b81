"""A process group from its making to its end: its team, its names and the order of its calls."""

import atexit
import dataclasses
import sys
import warnings
from functools import partial
from typing import Any

import torch
import torch.distributed as dist

from . import _core
from ._torch_checks import Checks
from ._torch_collectives import Collectives, Tensors
from ._torch_job import Job
from ._torch_lanes import StreamLane, Task, ThreadLane
from ._torch_matching import Circle
from ._torch_meeting import StoreMeeting, raise_if_failed
from ._torch_work import JointWork, Work

BACKEND = "anyshmem"

# The groups that have not been destroyed, by name, in the order of their making.
live_groups: dict[str, "GroupBase"] = {}


@dataclasses.dataclass(frozen=True)
class Options:
    """The pg_options of a group. Its calls use at most so many of a GPU's multiprocessors."""

    multiprocessors: int | None = None


def _run_each(tasks: list[Task], stream: object) -> None:
    for task in tasks:
        task(stream)


class GroupBase(dist.ProcessGroup):
    supports_splitting = False
    supports_coalescing = False

    def __init__(self, given: Any, options: Options | None) -> None:
        super().__init__(given.group_rank, given.group_size)
        self._me, self._size = given.group_rank, given.group_size
        self._name, self._description, self._store = given.group_id, "undefined", given.store
        ranks = list(given.global_ranks_in_group or range(self._size))
        timeout = given.timeout.total_seconds()
        if not isinstance(options, Options | None):
            raise TypeError(
                f"rank {ranks[self._me]}: pg_options is {options!r}, but must be an "
                "anyshmem.torch.Options"
            )

        meeting = StoreMeeting(given.store, ranks, self._me, timeout)
        self._job, pes, key = Job.enter(meeting)
        try:
            self.team = _core._join_team(pes, meeting.allgather)
            # Doing this now lets a graph capture the first call, and gives that call its timeout.
            self.team.prepare(
                multiprocessors=options.multiprocessors if options else None, timeout=timeout
            )
        except Exception:
            self._job.leave()
            raise
        device = self._job.device
        self._circle = Circle(key, pes, ranks, self._me, timeout)
        self._lane = ThreadLane() if device.type == "cpu" else StreamLane(device)
        self._batch: list[Work] | None = None
        self._is_live = True
        self.checks = Checks(ranks[self._me], self._size, device)
        self.collectives = Collectives(self.team, device)
        live_groups[self._name] = self

    # What PyTorch asks about a group.

    def getBackendName(self) -> str:
        return BACKEND

    def getGroupName(self) -> str:
        return str(self._name)

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupName(self, name: str) -> None:
        live_groups[name] = live_groups.pop(self._name)
        self._name = name

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    name = _get_backend_name = getBackendName
    group_name, _set_group_name = property(getGroupName), setGroupName
    group_desc, _set_group_desc = property(getGroupDesc), setGroupDesc

    def get_group_store(self) -> dist.Store:
        return self._store

    def _get_backend(self, device: torch.device) -> "GroupBase":
        return self

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device(kind) for kind in sorted({"cpu", self._job.device.type})]

    # Running a call.

    def _require_live(self) -> None:
        if not self._is_live:
            raise self.checks.refusal(f"group {self._name}", "it has been destroyed")

    def run(self, task: Task) -> None:
        """Runs a task after the group's earlier ones, on this thread or its current stream."""
        self._require_live()
        self._lane.run(task)

    def _launch(self, task: Task, opts: Any, results: Tensors, inputs: Tensors = ()) -> Work:
        # Before PyTorch 2.8 most options lack this field, and a synchronous call waits afterwards.
        if not getattr(opts, "asyncOp", True):
            self.run(task)
            return Work(results)
        self._require_live()
        return self._noted(self._lane.start(task, results, inputs))

    def _launch_all(self, tasks: list[Task], opts: Any, results: Tensors, inputs: Tensors) -> Work:
        task = tasks[0] if len(tasks) == 1 else partial(_run_each, tasks)
        return self._launch(task, opts, results, inputs)

    def _noted(self, work: Work) -> Work:
        if self._batch is not None:
            self._batch.append(work)
        return work

    def _start_coalescing(self, device: torch.device) -> None:
        self._batch = []

    def _end_coalescing(self, device: torch.device) -> Work:
        batch, self._batch = self._batch, None
        return JointWork(batch or [])

    # The end.

    def shutdown(self) -> None:
        """Collective. A failed job only draws a warning, so that its survivors can start again."""
        if not self._is_live:
            return
        self._is_live = False
        del live_groups[self._name]
        try:
            try:
                if self._job.messenger:
                    self._job.messenger.close(self._circle)
                # A member that still waits in a collective is told at once, as a mismatch.
                self._lane.run(self.collectives.farewell)
            finally:
                self._lane.stop()
            raise_if_failed()
            self.team.destroy()
        except _core.Error as error:
            warnings.warn(f"destroying a process group of a failed job: {error}", stacklevel=1)
        finally:
            self._job.leave()

    abort = shutdown


@atexit.register
def _destroy_the_rest() -> None:
    # After an uncaught exception the process just ends, and the others name it as dead.
    if _core.is_initialized() and not hasattr(sys, "last_value"):
        for group in list(live_groups.values()):
            group.shutdown()
