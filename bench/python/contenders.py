"""What the benchmark asks of a library, and anyshmem's answer."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import anyshmem
import torch
from verdicts import ALL_GATHER, ALL_REDUCE, ALLTOALL, FUSED, HIDDEN, REDUCE_SCATTER

EPSILON = 1e-6


@dataclass
class Problem:
    call: str
    count: int
    """The elements of the larger of source and dest."""
    pes: int
    residual: torch.Tensor
    weight: torch.Tensor

    @property
    def source_count(self) -> int:
        return self.count // self.pes if self.call == ALL_GATHER else self.count

    @property
    def dest_count(self) -> int:
        return self.count // self.pes if self.call == REDUCE_SCATTER else self.count


@dataclass
class Bound:
    """One call on flat buffers. `dest` is `source` if it works in place."""

    run: Callable[[], object]
    dest: torch.Tensor
    source: torch.Tensor


class Contender(Protocol):
    def bind(self, problem: Problem) -> Bound | None:
        """None if it has no such call, or one that cannot be the best at that size."""


def ordinary(count: int) -> torch.Tensor:
    return torch.empty(count, dtype=torch.bfloat16, device="cuda")


def in_heap(count: int) -> torch.Tensor:
    return torch.from_dlpack(anyshmem.empty(count, "bfloat16"))


class Ours:
    def __init__(self, room: int, symmetric: bool) -> None:
        anyshmem.WORLD.prepare()
        allocate = in_heap if symmetric else ordinary
        self.dest, self.source = allocate(room), allocate(room)

    def bind(self, problem: Problem) -> Bound:
        dest, source = self.dest[: problem.dest_count], self.source[: problem.source_count]
        if problem.call == FUSED:
            arrays = (
                dest.view(-1, HIDDEN),
                source.view(-1, HIDDEN),
                problem.residual,
                problem.weight,
            )
            return Bound(lambda: anyshmem.reduce_rms_norm(*arrays, EPSILON), dest, source)
        functions: dict[str, Callable[..., Any]] = {
            ALL_REDUCE: anyshmem.reduce,
            ALL_GATHER: anyshmem.fcollect,
            REDUCE_SCATTER: anyshmem.reduce_scatter,
            ALLTOALL: anyshmem.alltoall,
        }
        return Bound(functools.partial(functions[problem.call], dest, source), dest, source)
