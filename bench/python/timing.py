"""Times one contender's collective, replayed from a CUDA graph, and checks its data.

    bench = Bench(largest=1 << 20)
    samples = bench.measure(Ours(bench.room, symmetric=True), "all-reduce", 16384)
    bench.close()

Every method is collective, and all PEs get the same result or the same Failure.
"""

import contextlib
import math
import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import anyshmem
import torch
import torch.distributed as dist
from contenders import EPSILON, Bound, Contender, Problem
from verdicts import ALL_GATHER, ALLTOALL, FUSED, HIDDEN, MIB, REDUCE_SCATTER

T = TypeVar("T")

SAMPLES = 7
SAMPLE_SECONDS = 2e-3
MOST_CALLS = 100
COPY_BYTES = 256 * MIB

SHIFT = 8 * 1031
"""The elements between two PEs' places in the random numbers. No piece of a call is that long."""


class Failure(Exception):
    """A step raised on some PE, or left wrong data."""


def capture(run: Callable[[], object], calls: int) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    # A stricter mode would refuse what NCCL's own threads do meanwhile.
    graph.capture_begin(capture_error_mode="relaxed")
    try:
        for _ in range(calls):
            run()
    finally:
        graph.capture_end()
    return graph


def seconds_of(run: Callable[[], object], times: int) -> float:
    """The host keeps the time, since under MPS a waiting event slows system-wide fences."""
    stream = torch.cuda.current_stream()
    start = time.perf_counter()
    for _ in range(times):
        run()
    stream.synchronize()
    return time.perf_counter() - start


def join_gloo(pe: int, pes: int) -> None:
    """The PEs agree through gloo, so that no contender carries its own results."""
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    name = bytearray(b" " * 1024)
    if pe == 0:
        with tempfile.NamedTemporaryFile(delete=False) as store:  # Its last user removes it.
            name[: len(store.name)] = store.name.encode("ascii")
    box = anyshmem.zeros(len(name), "uint8")
    anyshmem.put(box, name, pe, stream="host")
    anyshmem.barrier(stream="host")
    anyshmem.get(name, box, 0, stream="host")
    anyshmem.barrier(stream="host")
    url = f"file://{name.decode().rstrip()}"
    dist.init_process_group("gloo", init_method=url, rank=pe, world_size=pes)


class Bench:
    def __init__(self, largest: int, patience: float = 30) -> None:
        """Joins the job, for calls of up to `largest` bytes and steps of `patience` seconds."""
        torch.set_num_threads(1)
        torch.cuda.set_device(int(os.environ.get("ANYSHMEM_GPU", 0)))
        anyshmem.init()
        self.pe, self.pes = anyshmem.my_pe(), anyshmem.n_pes()
        self.room, self.patience = largest // 2, patience
        with self.watched("start-up"):
            join_gloo(self.pe, self.pes)
        torch.cuda.set_stream(torch.cuda.Stream())

        # All PEs draw the same whole numbers, so small that their sums are exact in any order.
        torch.manual_seed(1)
        limit = 256 // (self.pes + 1)
        length = self.room + (2 * self.pes + 2) * SHIFT
        self.numbers = torch.randint(-limit, limit + 1, (length,), device="cuda").bfloat16()
        self.weight = (torch.rand(HIDDEN, device="cuda") + 0.5).bfloat16()

    def close(self) -> None:
        with self.watched("the end"):
            dist.barrier()
            anyshmem.finalize()
            dist.destroy_process_group()

    @contextlib.contextmanager
    def watched(self, what: str) -> Iterator[None]:
        """Nothing can recall a kernel that waits for ever, so a hang ends the job."""

        def give_up() -> None:
            print(f"PE {self.pe}: {what} took over {self.patience} s", file=sys.stderr, flush=True)
            os._exit(1)

        timer = threading.Timer(self.patience, give_up)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def greatest(self, values: list[float]) -> list[float]:
        tensor = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(tensor, dist.ReduceOp.MAX)
        return list(tensor.tolist())

    def attempt(self, what: str, step: Callable[[], T]) -> T:
        """Runs the step and waits for its work. No PE returns before all have done so."""
        with self.watched(what):
            trouble = ""
            try:
                result = step()
                torch.cuda.current_stream().synchronize()
            except Exception as error:
                trouble = f"PE {self.pe}: {type(error).__name__}: {error}".splitlines()[0]
            if self.greatest([bool(trouble)])[0]:
                troubles = [""] * self.pes
                dist.all_gather_object(troubles, trouble)
                raise Failure(next(filter(None, troubles)))
            return result

    def sample(self, what: str, run: Callable[[], object], seconds: float) -> list[float]:
        """The microseconds of one run on the slowest PE, in samples that last about `seconds`."""
        # The first run takes up the PEs' different starts, and each collective keeps them in step.
        once = self.attempt(what, lambda: min(seconds_of(run, 1) for _ in range(2)))
        times = math.ceil(seconds / self.greatest([once])[0])
        taken = self.attempt(what, lambda: [seconds_of(run, n) for n in [1] + [times] * SAMPLES])
        return [each / times * 1e6 for each in self.greatest(taken[1:])]

    def copy_rate(self) -> float:
        """The bytes that each PE copies in a microsecond, while all of them copy."""
        source = self.numbers[: self.room].repeat(math.ceil(COPY_BYTES / 2 / self.room))
        dest = torch.full_like(source, math.nan)
        samples = self.sample("memcpy", lambda: dest.copy_(source), 10 * SAMPLE_SECONDS)
        if self.greatest([not torch.equal(dest, source)])[0]:
            raise Failure("memcpy left wrong data")
        return float(source.nbytes / statistics.median(samples))

    def measure(self, contender: Contender, call: str, size: int) -> list[float] | None:
        """The samples, in microseconds a call; None if the contender has no such call."""
        # Every PE's piece is a whole number of 16-byte vectors.
        count = size // 2 if call == FUSED else size // (16 * self.pes) * 8 * self.pes
        if not 0 < count <= self.room:
            raise Failure(f"{size} bytes are too few for the PEs, or too many for the buffers")
        residual = torch.empty_like(self.numbers[: count if call == FUSED else 0])
        problem = Problem(call, count, self.pes, residual.view(-1, HIDDEN), self.weight)
        what = f"{type(contender).__name__}'s {call} of {size} bytes"
        bound = self.attempt(what, lambda: contender.bind(problem))
        if bound is None:
            return None

        self.attempt(what, lambda: self.load(problem, bound, draw=0))
        self.attempt(what, bound.run)  # Kernels load and peers connect outside the capture.
        calls = min(MOST_CALLS, max(2, 128 * MIB // size))
        graph = self.attempt(what, lambda: capture(bound.run, calls))
        samples = self.sample(what, graph.replay, SAMPLE_SECONDS)

        if call == FUSED or bound.dest is bound.source:  # Each call changes the next one's input.
            graph = self.attempt(what, lambda: capture(bound.run, 1))
        self.attempt(what, lambda: self.load(problem, bound, draw=1))
        self.attempt(what, graph.replay)
        self.attempt(what, lambda: self.check(problem, bound, draw=1))
        return [each / calls for each in samples]

    def input_of(self, pe: int, count: int, draw: int) -> torch.Tensor:
        """A PE's source. The residual is that of a PE beyond the last."""
        start = (draw * (self.pes + 1) + pe) * SHIFT
        return self.numbers[start : start + count]

    def load(self, problem: Problem, bound: Bound, draw: int) -> None:
        bound.dest.fill_(math.nan)
        bound.source.copy_(self.input_of(self.pe, problem.source_count, draw))
        problem.residual.view(-1).copy_(self.input_of(self.pes, problem.residual.numel(), draw))

    def check(self, problem: Problem, bound: Bound, draw: int) -> None:
        parts = [self.input_of(pe, problem.source_count, draw) for pe in range(self.pes)]
        if problem.call in (REDUCE_SCATTER, ALLTOALL):
            parts = [part.chunk(self.pes)[self.pe] for part in parts]
        if problem.call in (ALL_GATHER, ALLTOALL):
            expected = torch.cat(parts)
        else:
            expected = sum(parts[1:], start=parts[0])
        if problem.call == FUSED:
            total = (expected + self.input_of(self.pes, problem.count, draw)).view(-1, HIDDEN)
            scale = torch.rsqrt(total.float().square().mean(1, keepdim=True) + EPSILON)
            normed = (total.float() * scale * self.weight.float()).view(-1)
            # The tolerance allows for two roundings to bfloat16.
            is_close = torch.allclose(bound.dest.float(), normed, rtol=2**-6, atol=0)
            is_right = is_close and torch.equal(problem.residual, total)
        else:
            is_right = torch.equal(bound.dest, expected)
        if not is_right:
            raise Failure("wrong data")
