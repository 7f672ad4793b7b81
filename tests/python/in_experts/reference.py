"""What dispatch and combine must give, worked out by one process from the inputs of all ranks."""

import dataclasses
import random

import torch
from torch import Tensor

RUN = 128
"""The channels that share a scale in FP8."""

NODES: list[list[int]] = []
"""The ranks of each node of the `buffer` fixture, if it has several. Each rounds its own sums."""


@dataclasses.dataclass
class Batch:
    """Each list has a tensor for each rank, on the CPU."""

    x: list[Tensor]
    topk_idx: list[Tensor]
    weights: list[Tensor]
    experts: int
    most_tokens: int

    @property
    def ranks(self) -> int:
        return len(self.x)

    @property
    def local(self) -> int:
        return self.experts // self.ranks

    @property
    def hidden(self) -> int:
        return int(self.x[0].shape[1])

    def in_rank(self, source: int) -> Tensor:
        owners = self.topk_idx[source].div(self.local, rounding_mode="floor")
        return (owners[:, :, None] == torch.arange(self.ranks)).any(1)

    def choosers(self, source: int, expert: int) -> Tensor:
        return (self.topk_idx[source] == expert).any(1).nonzero()[:, 0]

    def received(self, values: list[Tensor], rank: int) -> Tensor:
        """The rows that normal mode brings to a rank."""
        return torch.cat([values[s][self.in_rank(s)[:, rank]] for s in range(self.ranks)])

    def returned(self, values: list[Tensor], rank: int) -> Tensor:
        """The sums that normal mode brings home, if each rank has `values` for its rows."""
        parts = torch.zeros(self.ranks, len(self.x[rank]), values[0].shape[1])
        for owner, rows in enumerate(values):
            first = sum(int(self.in_rank(s)[:, owner].sum()) for s in range(rank))
            tokens = self.in_rank(rank)[:, owner]
            parts[owner, tokens] = rows[first : first + int(tokens.sum())].float()
        return brought_home(parts, rank)


def brought_home(parts: Tensor, rank: int) -> Tensor:
    """The sum of each rank's part of this rank's results."""
    nodes = NODES or [list(range(len(parts)))]
    sums = [(parts[node].sum(0), rank in node) for node in nodes]
    return sum(total if is_near else total.bfloat16().float() for total, is_near in sums)


def draw_batch(seed: int, ranks: int, **fixed: int) -> Batch:
    """Some experts are popular, some choices are -1, and some ranks have no tokens.

    A token's values are multiples of 1/4 up to 2 and its weights multiples of 1/8 up to 1, so that
    sums are exact in float32 in any order.
    """
    choose, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    hidden = fixed.get("hidden", choose.choice([128, 384, 512, 640]))
    experts = ranks * fixed.get("local", choose.choice([1, 2, 5]))
    top_k = fixed.get("top_k", choose.randint(1, min(16, experts)))
    most = fixed.get("most_tokens", choose.choice([1, 4, 7]))
    batch = Batch([], [], [], experts, most)
    popularity = torch.rand(experts, generator=generator) ** choose.choice([0, 4])
    for _ in range(ranks):
        tokens = fixed.get("tokens", choose.choice([0, most, most, choose.randint(1, most)]))
        scores = torch.rand(tokens, experts, generator=generator) * popularity
        unused = torch.rand(tokens, top_k, generator=generator) < choose.choice([0, 0.3])
        batch.topk_idx.append(scores.topk(top_k).indices.masked_fill(unused, -1))
        batch.x.append((torch.randint(-8, 9, (tokens, hidden), generator=generator) / 4).bfloat16())
        batch.weights.append(torch.randint(1, 9, (tokens, top_k), generator=generator) / 8)
    return batch


def quantize(x: Tensor, round_scale: bool) -> tuple[Tensor, Tensor]:
    """Gives the bytes of the values, and their scales."""
    runs = x.float().unflatten(1, (-1, RUN))
    largest = runs.abs().amax(2).clamp(min=1e-4)
    scales, factors = largest / 448, torch.full_like(largest, 448) / largest
    if round_scale:
        scales = torch.exp2(torch.log2(scales.double()).ceil()).float()
        factors = 1 / scales
    values = (runs * factors[:, :, None]).clamp(-448, 448).to(torch.float8_e4m3fn)
    return values.flatten(1).view(torch.uint8), scales


def pack_exponents(scales: Tensor) -> Tensor:
    """Four exponents to a word. Those beyond the last run are 0."""
    exponents = torch.nn.functional.pad(scales.view(torch.int32) >> 23, (0, -scales.shape[1] % 4))
    places = torch.arange(0, 32, 8, dtype=torch.int32)
    return (exponents.unflatten(1, (-1, 4)) << places).sum(2).int()


def gain_of(expert: Tensor) -> Tensor:
    """The tests' experts multiply by this."""
    return (expert % 7 + 1).bfloat16()


def layer_output(batch: Batch, rank: int, dead: int = -1) -> Tensor:
    """The weighted sum over a token's experts, but for those of a dead rank."""
    chosen = batch.topk_idx[rank]
    holders = chosen.div(batch.local, rounding_mode="floor")
    gains = batch.weights[rank] * gain_of(chosen).float() * ((chosen >= 0) & (holders != dead))
    by_rank = (gains * (holders == torch.arange(batch.ranks)[:, None, None])).sum(2, keepdim=True)
    return brought_home(batch.x[rank].float() * by_rank, rank).bfloat16()
