"""The collectives of NCCL and of PyTorch's symmetric memory, as contenders."""

import functools
import os
from abc import ABC, abstractmethod
from dataclasses import replace

import torch
import torch.distributed as dist
from contenders import EPSILON, Bound, Problem, ordinary
from nccl import Communicator
from verdicts import ALL_GATHER, ALL_REDUCE, ALLTOALL, FUSED, KIB, MIB, REDUCE_SCATTER


class Rival(ABC):
    @abstractmethod
    def collective(self, problem: Problem) -> Bound | None: ...

    def bind(self, problem: Problem) -> Bound | None:
        if problem.call != FUSED:
            return self.collective(problem)
        from add_norm import add_norm  # Only these rows need Triton.

        reduce = self.collective(replace(problem, call=ALL_REDUCE))
        if reduce is None:
            return None

        def run() -> None:
            reduce.run()
            add_norm(reduce.dest, problem.residual, problem.weight, EPSILON)

        return replace(reduce, run=run)


class Nccl(Rival):
    smallest = 0

    def __init__(self, communicator: Communicator, room: int) -> None:
        self.communicator = communicator
        self.dest, self.source = self.allocate(room), self.allocate(room)

    def allocate(self, count: int) -> torch.Tensor:
        return ordinary(count)

    def collective(self, problem: Problem) -> Bound | None:
        if 2 * problem.count < self.smallest:
            return None
        dest, source = self.dest[: problem.dest_count], self.source[: problem.source_count]
        count = problem.count if problem.call == ALL_REDUCE else problem.count // problem.pes
        run = functools.partial(self.communicator.launch, problem.call, dest, source, count)
        return Bound(run, dest, source)


class NcclWindows(Nccl):
    def allocate(self, count: int) -> torch.Tensor:
        return self.communicator.window(count)


class NcclWide(NcclWindows):
    """NCCL's choice of work-groups suits NVLink, which is slower than one card's memory."""

    smallest = 32 * KIB


class SymmetricMemory:
    """The buffers that PyTorch's contenders share. Only the source needs to be symmetric."""

    def __init__(self, room: int) -> None:
        os.environ.setdefault("TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES", "1")
        os.environ.setdefault("TORCH_SYMM_MEM_DISABLE_MULTICAST", "1")
        from torch.distributed import _symmetric_memory

        device = torch.device("cuda", torch.cuda.current_device())
        self.group = dist.group.WORLD.group_name
        self.dest = ordinary(room)
        self.source = _symmetric_memory.empty(room, dtype=torch.bfloat16, device=device)
        self.handle = _symmetric_memory.rendezvous(self.source, self.group)


class Torch(Rival):
    def __init__(self, memory: SymmetricMemory) -> None:
        self.memory = memory

    def buffers(self, problem: Problem) -> tuple[torch.Tensor, torch.Tensor]:
        return self.memory.dest[: problem.dest_count], self.memory.source[: problem.source_count]

    def pull(self, problem: Problem, by_memcpy: bool) -> Bound | None:
        """It has no all-gather or alltoall of its own here, so they are copies between barriers."""
        if problem.call not in (ALL_GATHER, ALLTOALL):
            return None
        handle, piece = self.memory.handle, problem.count // problem.pes
        start = handle.rank * piece if problem.call == ALLTOALL else 0
        dest, source = self.buffers(problem)
        parts = [handle.get_buffer(pe, (piece,), source.dtype, start) for pe in range(problem.pes)]
        places = dest.chunk(problem.pes)

        def run() -> None:
            handle.barrier()
            if by_memcpy:
                for step in range(problem.pes):
                    pe = (handle.rank + step) % problem.pes
                    places[pe].copy_(parts[pe])
            else:
                torch.cat(parts, out=dest)
            handle.barrier()

        return Bound(run, dest, source)


class TorchOneShot(Torch):
    """One kernel reads all that the PE needs."""

    def collective(self, problem: Problem) -> Bound | None:
        if problem.call == ALL_REDUCE and 2 * problem.count <= 16 * MIB:
            dest, source = self.buffers(problem)
            reduce = torch.ops.symm_mem.one_shot_all_reduce_out
            return Bound(lambda: reduce(source, "sum", self.memory.group, dest), dest, source)
        return self.pull(problem, by_memcpy=False)


class TorchTwoShot(Torch):
    """Its reduce-scatter is the first of the two shots."""

    def collective(self, problem: Problem) -> Bound | None:
        dest, source = self.buffers(problem)
        ops, group = torch.ops.symm_mem, self.memory.group
        if problem.call == ALL_REDUCE:
            return Bound(lambda: ops.two_shot_all_reduce_(source, "sum", group), source, source)
        if problem.call == REDUCE_SCATTER:
            return Bound(lambda: ops.reduce_scatter_out(source, group, False, dest), dest, source)
        return None


class TorchCopies(Torch):
    def collective(self, problem: Problem) -> Bound | None:
        return self.pull(problem, by_memcpy=True) if 2 * problem.count >= MIB else None
