"""One rank's share of a model of the Llama family, which decodes one token at a time.

A rank has some of each layer's attention heads and some of its hidden units. So each half of a
layer leaves a partial sum on every rank, which a `combine` function adds to the residual stream.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

# Takes a partial sum, the residual and a weight. It adds the ranks' sums to the residual in place,
# and returns the RMSNorm of that.
Combine = Callable[[Tensor, Tensor, Tensor], Tensor]


class Shape(NamedTuple):
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    epsilon: float


class Layer(NamedTuple):
    attention_norm: Tensor
    qkv: Tensor
    attention_out: Tensor
    mlp_norm: Tensor
    gate_up: Tensor
    mlp_out: Tensor


class Shard:
    """The weights. `load` gives a whole one by its name in Hugging Face's checkpoints."""

    def __init__(
        self,
        shape: Shape,
        load: Callable[[str], Tensor],
        rank: int,
        ranks: int,
        device: torch.device,
    ) -> None:
        if ranks > shape.heads:
            raise ValueError(f"{ranks} ranks cannot share {shape.heads} attention heads")
        self.shape = shape
        heads = torch.arange(shape.heads).tensor_split(ranks)[rank]
        kv_heads = heads // (shape.heads // shape.kv_heads)
        # Unless the ranks get whole groups of heads, each head keeps its own keys and values.
        if shape.kv_heads % ranks == 0:
            kv_heads = kv_heads.unique()
        self.heads, self.kv_heads = len(heads), len(kv_heads)

        def of_heads(weight: Tensor, chosen: Tensor, axis: int = 0) -> Tensor:
            split = weight.unflatten(axis, (-1, shape.head_size))
            return split.index_select(axis, chosen.to(weight.device)).flatten(axis, axis + 1)

        def of_units(weight: Tensor, axis: int = 0) -> Tensor:
            return weight.tensor_split(ranks, axis)[rank]

        def layer(index: int) -> Layer:
            def weight(name: str) -> Tensor:
                return load(f"model.layers.{index}.{name}.weight")

            projections = zip("qkv", (heads, kv_heads, kv_heads), strict=True)
            parts = (
                weight("input_layernorm"),
                torch.cat([of_heads(weight(f"self_attn.{p}_proj"), of) for p, of in projections]),
                of_heads(weight("self_attn.o_proj"), heads, axis=1),
                weight("post_attention_layernorm"),
                torch.cat([of_units(weight(f"mlp.{p}_proj")) for p in ("gate", "up")]),
                of_units(weight("mlp.down_proj"), axis=1),
            )
            return Layer(*(part.to(device).contiguous() for part in parts))

        self.layers = [layer(index) for index in range(shape.layers)]
        self.embedding = load("model.embed_tokens.weight").to(device)
        self.last_norm = load("model.norm.weight").to(device)
        self.head = load("lm_head.weight").to(device)


class Decoder:
    """The state of `batch` sequences. It all stays on the device, so a graph can replay a step."""

    def __init__(self, shard: Shard, frequencies: Tensor, batch: int, length: int) -> None:
        self._shard = shard
        like, size = shard.embedding, shard.shape.head_size
        self.tokens = torch.zeros(batch, dtype=torch.int64, device=like.device)
        self.position = torch.zeros(1, dtype=torch.int64, device=like.device)
        self._positions = torch.arange(length, device=like.device)
        angles = self._positions[:, None] * frequencies.to(like.device, torch.float32)
        self._cos = torch.cat([angles.cos(), angles.cos()], -1).to(like.dtype)
        self._sin = torch.cat([-angles.sin(), angles.sin()], -1).to(like.dtype)
        self._caches = like.new_zeros(len(shard.layers), 2, batch, shard.kv_heads, length, size)
        self.partial = like.new_empty(batch, like.shape[1])

    def step(self, combine: Combine) -> Tensor:
        """Reads `tokens` at `position`, puts the likeliest next ones there, and gives logits."""
        shard = self._shard
        rotation = (
            self._cos.index_select(0, self.position),
            self._sin.index_select(0, self.position),
        )
        unseen = (self._positions > self.position).view(1, 1, 1, -1)
        mask = torch.zeros_like(unseen, dtype=self.partial.dtype).masked_fill_(unseen, -torch.inf)
        norms = [layer.attention_norm for layer in shard.layers] + [shard.last_norm]

        residual = F.embedding(self.tokens, shard.embedding)
        hidden = F.rms_norm(residual, norms[0].shape, norms[0], shard.shape.epsilon)
        for layer, cache, next_norm in zip(shard.layers, self._caches, norms[1:], strict=True):
            attended = self._attend(F.linear(hidden, layer.qkv), cache, *rotation, mask)
            torch.mm(attended, layer.attention_out.T, out=self.partial)
            hidden = combine(self.partial, residual, layer.mlp_norm)

            gate, up = F.linear(hidden, layer.gate_up).chunk(2, -1)
            torch.mm(F.silu(gate) * up, layer.mlp_out.T, out=self.partial)
            hidden = combine(self.partial, residual, next_norm)

        logits = F.linear(hidden, shard.head)
        self.tokens.copy_(logits.argmax(-1))
        self.position += 1
        return logits

    def _attend(self, qkv: Tensor, cache: Tensor, cos: Tensor, sin: Tensor, mask: Tensor) -> Tensor:
        heads, kv_heads, size = self._shard.heads, self._shard.kv_heads, self._shard.shape.head_size
        batch = len(qkv)
        qk, new_values = qkv.view(batch, -1, size).split([heads + kv_heads, kv_heads], 1)
        qk = torch.addcmul(qk * cos, qk.roll(size // 2, -1), sin)
        queries, new_keys = qk.split([heads, kv_heads], 1)
        keys, values = cache
        keys.index_copy_(2, self.position, new_keys[:, :, None])
        values.index_copy_(2, self.position, new_values[:, :, None])
        # The heads that share keys are treated as several queries of one head.
        grouped = queries.reshape(batch, kv_heads, -1, size)
        return F.scaled_dot_product_attention(grouped, keys, values, mask).reshape(batch, -1)
