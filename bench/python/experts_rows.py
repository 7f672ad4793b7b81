"""Times one module's dispatch and combine through DeepEP's interface, and checks their data.

Every function is collective. Each PE can draw every PE's tokens, so a check needs no communication.
"""

import dataclasses
import functools
import itertools
import statistics
from collections.abc import Callable
from typing import Any

import torch
from timing import Bench, Failure, capture, seconds_of
from torch import Tensor

HIDDEN, EXPERTS, TOP_K = 7168, 256, 8
ROW_BYTES = 2 * HIDDEN
STEPS_OF_GRAPH = 10
SAMPLE_SECONDS = 4e-3

RINGS, SEND_CHUNKS = (64, 256), (4, 8, 12, 16, 24, 32)
"""The lengths among which a module's best Config is sought."""


@dataclasses.dataclass
class Batch:
    x: Tensor
    topk_idx: Tensor
    weights: Tensor


@functools.cache
def batch_of(pe: int, tokens: int, routing: str, draw: int = 0) -> Batch:
    """Under Zipf's law the n-th most popular expert has a weight of 1/n, wherever it lives."""
    generator = torch.Generator("cuda").manual_seed(0)
    place = torch.randperm(EXPERTS, generator=generator, device="cuda") + 1.0
    popularity = 1 / place if routing == "zipf" else torch.ones_like(place)
    generator.manual_seed(1 + pe + 1000 * draw)
    return Batch(
        torch.randn(tokens, HIDDEN, generator=generator, device="cuda").bfloat16(),
        torch.multinomial(popularity.expand(tokens, -1), TOP_K, generator=generator),
        torch.rand(tokens, TOP_K, generator=generator, device="cuda"),
    )


def reaches(batch: Batch, parts: int) -> Tensor:
    """Whether each token has an expert in each of so many equal parts of the experts."""
    owners = batch.topk_idx // (EXPERTS // parts)
    return (owners[:, :, None] == torch.arange(parts, device="cuda")).any(1)


def require(is_right: Any, what: str) -> None:
    if not is_right:
        raise Failure(f"wrong data in {what}")


def is_near(ours: Tensor, expected: Tensor, tolerance: float) -> bool:
    return bool(torch.allclose(ours.float(), expected.float(), rtol=tolerance, atol=1e-3))


class LowLatency:
    """A step is a dispatch and a combine, replayed from a graph, with no experts between them."""

    def __init__(self, bench: Bench, buffer: Any, tokens: int, routing: str, fp8: bool) -> None:
        self.bench, self.buffer, self.fp8 = bench, buffer, fp8
        self.tokens, self.routing = tokens, routing
        self.local = EXPERTS // bench.pes
        self.batch = Batch(*map(torch.clone, vars(batch_of(bench.pe, tokens, routing)).values()))
        # All rows of an expert's output are equal, since their order may vary from step to step.
        self.answers = batch_of(bench.pes, EXPERTS, "uniform").x
        ours = self.answers[bench.pe * self.local :][: self.local]
        self.outputs = ours[:, None].repeat(1, bench.pes * tokens, 1)

    def step(self, hooks: bool) -> None:
        self.results: tuple[Any, ...] = ()  # The next outputs can then have the same memory.
        x, topk_idx, weights = vars(self.batch).values()
        received, counts, handle, _, hook = self.buffer.low_latency_dispatch(
            x, topk_idx, self.tokens, EXPERTS, use_fp8=self.fp8, return_recv_hook=hooks
        )
        if hooks:
            hook()
        out, _, hook = self.buffer.low_latency_combine(
            self.outputs, topk_idx, weights, handle, return_recv_hook=hooks
        )
        if hooks:
            hook()
        self.results = received, counts, handle, out

    def output_bytes(self) -> int:
        """The most that the first step takes from PyTorch's allocator."""
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        self.step(hooks=False)
        return int(torch.cuda.max_memory_allocated() - before)

    def measure(self, what: str, hooks: bool) -> list[float]:
        step = functools.partial(self.step, hooks)
        self.bench.attempt(what, functools.partial(self.load, draw=0))
        once = self.bench.attempt(what, lambda: min(seconds_of(step, 1) for _ in range(2)))
        steps = 1 if self.bench.greatest([once])[0] > SAMPLE_SECONDS else STEPS_OF_GRAPH
        graph = self.bench.attempt(what, lambda: capture(step, steps))
        samples = self.bench.sample(what, graph.replay, SAMPLE_SECONDS)
        self.bench.attempt(what, functools.partial(self.load, draw=1))
        self.bench.attempt(what, graph.replay)
        self.bench.attempt(what, functools.partial(self.check, draw=1))
        return [each / steps for each in samples]

    def load(self, draw: int) -> None:
        for name, tensor in vars(batch_of(self.bench.pe, self.tokens, self.routing, draw)).items():
            getattr(self.batch, name).copy_(tensor)

    def check(self, draw: int) -> None:
        received, counts, (tokens, ranges, *_), out = self.results
        experts = torch.arange(self.local, device="cuda") + self.bench.pe * self.local
        places = torch.arange(tokens.shape[1], device="cuda")
        total = torch.zeros_like(counts)
        for pe in range(self.bench.pes):
            sent = batch_of(pe, self.tokens, self.routing, draw)
            chosen = (sent.topk_idx == experts[:, None, None]).any(2)
            first, count = ranges[:, pe, None] >> 32, ranges[:, pe, None] & 0xFFFFFFFF
            rows = ((places >= first) & (places < first + count)).nonzero(as_tuple=True)
            sources = tokens[rows].long()
            pairs = (rows[0] * self.tokens + sources).sort().values
            require(torch.equal(pairs, chosen.flatten().nonzero()[:, 0]), "the handle")
            if self.fp8:
                values = received[0].view(torch.uint8)[rows].view(torch.float8_e4m3fn).float()
                values *= received[1][rows].repeat_interleave(128, 1)
                require(is_near(values, sent.x[sources], 0.07), "the dispatch")
            else:
                require(torch.equal(received[rows], sent.x[sources]), "the dispatch")
            total += chosen.sum(1)
        require(torch.equal(counts, total), "the counts")
        terms = self.answers[self.batch.topk_idx].float() * self.batch.weights[:, :, None]
        # Each node may round its part of a sum.
        bound = 2**-8 * (terms.sum(1).abs() + terms.abs().sum(1)) + 1e-6
        require(bool(((out - terms.sum(1)).abs() <= bound).all()), "the combine")


class Normal:
    """A step is a dispatch in which the host waits for the counts, and a combine of its rows."""

    def __init__(self, bench: Bench, buffer: Any, tokens: int, routing: str) -> None:
        self.bench, self.buffer, self.tokens, self.routing = bench, buffer, tokens, routing
        self.load(draw=0)

    def load(self, draw: int) -> None:
        self.batch = batch_of(self.bench.pe, self.tokens, self.routing, draw)
        names = "num_tokens_per_rank", "num_tokens_per_rdma_rank", "num_tokens_per_expert"
        layout = self.buffer.get_dispatch_layout(self.batch.topk_idx, EXPERTS)
        self.layout = dict(zip([*names, "is_token_in_rank"], layout[:4], strict=True))

    def dispatch(self, config: Any) -> None:
        x, topk_idx, weights = vars(self.batch).values()
        self.received, self.topk_idx, _, _, self.handle, _ = self.buffer.dispatch(
            x, topk_idx=topk_idx, topk_weights=weights, config=config, **self.layout
        )

    def combine(self, config: Any) -> None:
        self.out = self.buffer.combine(self.received, self.handle, config=config)[0]

    def step(self, configs: tuple[Any, Any]) -> None:
        self.dispatch(configs[0])
        self.combine(configs[1])

    def tune(self, what: str, module: Any, multiprocessors: int) -> tuple[Any, Any]:
        """The quickest Config for the dispatch, and that for the combine."""

        def best(call: Callable[[Any], None], default: Any) -> Any:
            lengths = itertools.product(SEND_CHUNKS, RINGS)
            configs = [default, *(module.Config(multiprocessors, *each) for each in lengths)]
            runs = [functools.partial(call, config) for config in configs]
            times = self.bench.attempt(
                what, lambda: [min(seconds_of(run, 2) for _ in range(2)) for run in runs]
            )
            times = self.bench.greatest(times)
            return configs[times.index(min(times))]

        dispatching = best(self.dispatch, module.Buffer.get_dispatch_config(self.bench.pes))
        self.bench.attempt(what, lambda: self.dispatch(dispatching))
        return dispatching, best(self.combine, module.Buffer.get_combine_config(self.bench.pes))

    def measure(self, what: str, configs: tuple[Any, Any]) -> list[float]:
        step = functools.partial(self.step, configs)
        samples = self.bench.sample(what, step, 2 * SAMPLE_SECONDS)
        self.bench.attempt(what, lambda: self.check(configs, draw=1))
        return samples

    def halves(self, what: str, configs: tuple[Any, Any]) -> list[float]:
        """The microseconds of the dispatch alone, and of the combine."""
        runs = map(functools.partial, (self.dispatch, self.combine), configs)
        return [statistics.median(self.bench.sample(what, run, SAMPLE_SECONDS)) for run in runs]

    def check(self, configs: tuple[Any, Any], draw: int) -> None:
        """The tokens are new, so old data cannot pass, and each PE returns other rows."""
        pe, pes = self.bench.pe, self.bench.pes
        self.load(draw)
        self.dispatch(configs[0])
        received, self.received = self.received, self.received * (pe + 1)
        self.combine(configs[1])
        sent = [batch_of(source, self.tokens, self.routing, draw) for source in range(pes)]
        rows = [reaches(each, pes)[:, pe] for each in sent]
        x = torch.cat([each.x[ours] for each, ours in zip(sent, rows, strict=True)])
        require(torch.equal(received, x), "the dispatch")
        local = torch.cat([each.topk_idx[ours] for each, ours in zip(sent, rows, strict=True)])
        local -= pe * (EXPERTS // pes)
        local[(local < 0) | (local >= EXPERTS // pes)] = -1
        require(torch.equal(self.topk_idx, local), "the experts' numbers")
        gains = reaches(self.batch, pes) * torch.arange(1, pes + 1, device="cuda")
        require(
            is_near(self.out, self.batch.x.float() * gains.sum(1, keepdim=True), 2**-6),
            "the combine",
        )
