"""How the ranks of a new process group reach each other before they have a team."""

import os
import time
import zlib
from collections.abc import Sequence
from typing import Protocol

import torch.distributed as dist

from . import _core


def raise_if_failed() -> None:
    """Raises the failure of the running job, if it has one."""
    _core.synchronize(stream="host")


def name_ranks(ranks: Sequence[int]) -> str:
    return ("rank " if len(ranks) == 1 else "ranks ") + ", ".join(map(str, ranks))


class Meeting(Protocol):
    """`ranks` has each member's rank in the world, and `me` is this process's place among them."""

    ranks: list[int]
    me: int

    def allgather(self, ours: bytes) -> list[bytes]: ...

    def error(self, cause: str) -> _core.Error: ...


class StoreMeeting:
    """A Meeting through PyTorch's store."""

    def __init__(self, store: dist.Store, ranks: list[int], me: int, timeout: float) -> None:
        self.ranks, self.me, self.timeout = ranks, me, timeout
        # The store outlives a restart of the workers, and a group's name is used again after
        # destroy_process_group. So each member counts its exchanges with these very ranks.
        restart = os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)
        self._store = dist.PrefixStore(f"{restart}/{zlib.crc32(repr(ranks).encode())}", store)

    def allgather(self, ours: bytes) -> list[bytes]:
        exchange = self._store.add(f"exchanges/{self.me}", 1)
        keys = [f"{exchange}/{member}" for member in range(len(self.ranks))]
        self._store.set(keys[self.me], ours.hex())
        started = time.monotonic()
        while not self._store.check(keys):
            if _core.is_initialized():
                raise_if_failed()
            waited = time.monotonic() - started
            if waited > self.timeout and (absent := self._absent(keys)):
                raise self.error(f"timed out after {self.timeout:g} s for {name_ranks(absent)}")
            time.sleep(min(waited / 4, 0.05))
        return [bytes.fromhex(self._store.get(key).decode()) for key in keys]

    def _absent(self, keys: list[str]) -> list[int]:
        return [r for r, key in zip(self.ranks, keys, strict=True) if not self._store.check([key])]

    def error(self, cause: str) -> _core.Error:
        return _core.Error(f"rank {self.ranks[self.me]}: making a process group: {cause}")
