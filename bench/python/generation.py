"""The time for a token of tensor-parallel generation, beside PyTorch's symmetric memory.

    ANYSHMEM_SCOPE=system torchrun --nproc-per-node 2 bench/python/generation.py

The model is the example's, with random weights in bfloat16. A step is replayed from a graph, and
only the way in which it combines the ranks' partial sums differs. Each way is checked against gloo.
"""

import argparse
import functools
import os
import statistics
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple

import anyshmem.torch
import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symmetric_memory
import torch.nn.functional as F
from add_norm import add_norm
from torch import Tensor

sys.path.append(str(anyshmem.prefix() / "examples/python/tensor_parallel"))
from llama import Combine, Decoder, Shape, Shard  # noqa: E402

EPSILON = 1e-5
VOCABULARY = 32_000
CONTEXT = 128
CHECKED_STEPS, TIMED_STEPS, REPEATS = 2, 32, 7
# The largest errors of one combination and of the logits, as parts of their norms. The second is
# loose, since the roundings to bfloat16 add up over the layers.
COMBINE_TOLERANCE, LOGITS_TOLERANCE = 0.02, 0.1


class Model(NamedTuple):
    shape: Shape
    units: int

    @property
    def hidden(self) -> int:
        return int(self.shape.heads * self.shape.head_size)


# These have the layers of Llama 3.2 1B and Llama 3.1 8B.
MODELS = {
    "1b": Model(Shape(16, 32, 8, 64, EPSILON), 8192),
    "8b": Model(Shape(32, 32, 8, 128, EPSILON), 14336),
}


class Way(NamedTuple):
    """`partial` is the buffer that the way reads best, and the products are written there."""

    library: str
    name: str
    combine: Combine
    partial: Tensor


def random_weight(model: Model, device: torch.device, name: str) -> Tensor:
    """It is the same on every rank."""
    kind = name.split(".")[-2]
    if kind.endswith("norm"):
        return torch.ones(model.hidden, dtype=torch.bfloat16, device=device)
    kv = model.shape.kv_heads * model.shape.head_size
    rows = {"k_proj": kv, "v_proj": kv, "gate_proj": model.units, "up_proj": model.units}
    rows |= {"embed_tokens": VOCABULARY, "lm_head": VOCABULARY}
    size = rows.get(kind, model.hidden), model.units if kind == "down_proj" else model.hidden
    generator = torch.Generator(device).manual_seed(zlib.crc32(name.encode()))
    weight = torch.randn(size, generator=generator, dtype=torch.bfloat16, device=device)
    return weight if kind == "embed_tokens" else weight.mul_(size[1] ** -0.5)


def add_and_norm(total: Tensor, residual: Tensor, weight: Tensor) -> Tensor:
    return F.rms_norm(residual.add_(total), weight.shape, weight, EPSILON)


def fused_add_and_norm(total: Tensor, residual: Tensor, weight: Tensor) -> Tensor:
    add_norm(total, residual, weight, EPSILON)
    return total


def followed_by(all_reduce: Callable[[Tensor], Tensor], norm: Combine) -> Combine:
    return lambda partial, residual, weight: norm(all_reduce(partial), residual, weight)


def through_gloo(partial: Tensor) -> Tensor:
    total = partial.float().cpu()
    dist.all_reduce(total)
    return total.to(partial)


def ways_of(like: Tensor, everyone: dist.ProcessGroup) -> list[Way]:
    def all_in_one(*tensors: Tensor) -> Tensor:
        return torch.ops.anyshmem.reduce_rms_norm(*tensors, EPSILON, everyone.group_name)

    def ours(partial: Tensor) -> Tensor:
        dist.all_reduce(partial, group=everyone)
        return partial

    world = dist.group.WORLD.group_name
    symmetric = symmetric_memory.empty(*like.shape, dtype=like.dtype, device=like.device)
    symmetric_memory.rendezvous(symmetric, world)
    theirs = {
        "one-shot": lambda partial: torch.ops.symm_mem.one_shot_all_reduce(partial, "sum", world),
        "two-shot": lambda partial: torch.ops.symm_mem.two_shot_all_reduce_(partial, "sum", world),
    }
    norms = {"add, norm": add_and_norm, "fused add and norm": fused_add_and_norm}
    return [
        Way("anyshmem", "reduce_rms_norm", all_in_one, like),
        *(
            Way("anyshmem", f"all_reduce, {norm_name}", followed_by(ours, norm), like)
            for norm_name, norm in norms.items()
        ),
        *(
            Way("PyTorch", f"{name}, {norm_name}", followed_by(all_reduce, norm), symmetric)
            for name, all_reduce in theirs.items()
            for norm_name, norm in norms.items()
        ),
    ]


def first_logits(decoder: Decoder, step: Callable[[], Tensor]) -> Tensor:
    decoder.position.zero_()
    logits = []
    for index in range(CHECKED_STEPS):
        decoder.tokens.copy_(torch.arange(len(decoder.tokens)) + 1000 * index)
        logits.append(step().float())
    return torch.stack(logits)


def captured(decoder: Decoder, way: Way) -> Callable[[], Tensor]:
    decoder.partial = way.partial
    first_logits(decoder, lambda: decoder.step(way.combine))  # This loads the kernels.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = decoder.step(way.combine)
    dist.barrier()

    def replay() -> Tensor:
        graph.replay()
        return logits

    return replay


def largest(value: float) -> float:
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return float(torch.tensor(values).max())  # Unlike Python's max, this one keeps a NaN.


def error_of(result: Tensor, expected: Tensor) -> float:
    return largest(float((result.float() - expected).norm() / expected.float().norm()))


def combined_once(combine: Combine, partial: Tensor) -> Tensor:
    torch.manual_seed(0)
    residual, weight = torch.randn_like(partial), torch.randn_like(partial[0])
    torch.manual_seed(1 + dist.get_rank())
    return torch.stack([combine(partial.normal_(), residual, weight), residual])


def microseconds(decoder: Decoder, replay: Callable[[], Tensor]) -> float:
    """The time for a token, on the slowest rank."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    decoder.position.fill_(CONTEXT - TIMED_STEPS - 1)
    dist.barrier()
    replay()  # This brings the ranks into step.
    start.record()
    for _ in range(TIMED_STEPS):
        replay()
    end.record()
    end.synchronize()
    return largest(start.elapsed_time(end) * 1000 / TIMED_STEPS)


def compare(title: str, decoder: Decoder, ways: list[Way]) -> None:
    reference = followed_by(through_gloo, add_and_norm)
    once = combined_once(reference, decoder.partial)
    for way in ways:
        if not error_of(combined_once(way.combine, way.partial), once) <= COMBINE_TOLERANCE:
            sys.exit(f"{title}: {way.library}'s {way.name} is off by more than {COMBINE_TOLERANCE}")
    expected = first_logits(decoder, lambda: decoder.step(reference))
    replays = [captured(decoder, way) for way in ways]
    errors = [error_of(first_logits(decoder, replay), expected) for replay in replays]
    # The ways take turns, so that a drift of the clock touches all alike.
    rounds = [[microseconds(decoder, replay) for replay in replays] for _ in range(REPEATS)]
    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    anyshmem.synchronize()

    if dist.get_rank() == 0:
        print(f"\n{title}\n{'':42} us a token  error of logits")
        for way, time, error in zip(ways, times, errors, strict=True):
            print(f"{way.library:9} {way.name:32} {time:10.1f} {error:16.4f}")
        ours, theirs = (
            min(time for way, time in zip(ways, times, strict=True) if way.library == library)
            for library in ("anyshmem", "PyTorch")
        )
        print(f"our time / PyTorch's best: {ours / theirs:.3f}", flush=True)
    if not all(error <= LOGITS_TOLERANCE for error in errors):
        sys.exit(f"{title}: some logits are off by more than {LOGITS_TOLERANCE}")


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description="The time for a token of generation.")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 16])
    options = parser.parse_args()
    if anyshmem.DEVICE != "cuda":
        sys.exit("PyTorch's symmetric memory needs an NVIDIA GPU")

    gpus = torch.cuda.device_count()
    if int(os.environ["LOCAL_WORLD_SIZE"]) > gpus:
        os.environ["TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES"] = "1"
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)
    torch.cuda.set_device(device)
    dist.init_process_group("gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    everyone = dist.new_group(backend="anyshmem")
    if rank == 0:
        scope = os.environ.get("ANYSHMEM_SCOPE", "auto")
        print(
            f"{ranks} ranks on {min(gpus, ranks)} x {torch.cuda.get_device_name()}, PyTorch "
            f"{torch.__version__}, scope {scope}, context {CONTEXT}, medians of {REPEATS}"
        )

    for name in options.models:
        model = MODELS[name]
        shard = Shard(
            model.shape, functools.partial(random_weight, model, device), rank, ranks, device
        )
        frequencies = 500_000.0 ** -torch.arange(0, 1, 2 / model.shape.head_size)
        for batch in options.batches:
            decoder = Decoder(shard, frequencies, batch, CONTEXT)
            compare(f"{name}, batch {batch}", decoder, ways_of(decoder.partial, everyone))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
