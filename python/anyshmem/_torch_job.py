"""The job beneath a process's groups. The first group starts or joins it, and the last leaves."""

import json
import uuid
from typing import ClassVar, NamedTuple

import torch

from . import _core
from ._job import _unique_id_for, init
from ._torch_meeting import Meeting, name_ranks
from ._torch_messages import Messenger


class Membership(NamedTuple):
    """What a group has from the job. The key is the same on all members, and on no other group."""

    job: "Job"
    pes: list[int]
    key: int


class Job:
    """Holds one count of init() for all the groups."""

    _running: ClassVar["Job | None"] = None

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device
        self.messenger: Messenger | None = None
        self._groups = 0

    @classmethod
    def enter(cls, meeting: Meeting, sends_messages: bool = True) -> Membership:
        """Collective among the ranks of a new group, or of a new buffer for experts."""
        job = cls._running
        name = job.name if job else "the program's" if _core.is_initialized() else None
        ours = [name, _core.my_pe() if name else meeting.me, uuid.uuid4().int >> 65]
        names, pes, keys = zip(
            *map(json.loads, meeting.allgather(json.dumps(ours).encode())), strict=True
        )
        others = [rank for rank, its in zip(meeting.ranks, names, strict=True) if its != name]
        if others or len(set(pes)) < len(pes):
            raise meeting.error(
                f"this rank is not in one anyshmem job with {name_ranks(others or meeting.ranks)}; "
                "first make an anyshmem group of all the ranks that will use the library, or call "
                "anyshmem.init() on them"
            )
        if job is None:
            job = cls._running = cls._start(meeting, name or str(keys[0]))
        # Its buffers are symmetric, so only a group of the whole job can allocate them.
        if sends_messages and job.messenger is None and len(pes) == _core.n_pes():
            job.messenger = Messenger(job.device)
        job._groups += 1
        return Membership(job, list(pes), keys[0])

    @classmethod
    def _start(cls, meeting: Meeting, name: str) -> "Job":
        if _core.is_initialized():
            init()
        else:
            unique_id = meeting.allgather(
                _unique_id_for(meeting.ranks) if meeting.me == 0 else b""
            )[0]
            init(unique_id=unique_id, rank=meeting.me, size=len(meeting.ranks))
        gpu = _core._gpu()
        if gpu >= 0 and not torch.cuda.is_available():
            _core.finalize()
            raise meeting.error("this PyTorch cannot use the GPU; set ANYSHMEM_DEVICE=cpu")
        return cls(name, torch.device("cuda", gpu) if gpu >= 0 else torch.device("cpu"))

    def leave(self) -> None:
        self._groups -= 1
        if self._groups == 0:
            Job._running = None
            if self.messenger:
                self.messenger.stop()
            _core.finalize()
