"""The one kernel that follows a rival's all-reduce: a residual add and RMSNorm."""

import torch
import triton
import triton.language as tl


@triton.jit
def _add_norm(
    sums: tl.tensor, residual: tl.tensor, weight: tl.tensor, epsilon: tl.tensor, width: tl.constexpr
) -> None:
    columns = tl.arange(0, width)
    at = tl.program_id(0) * width + columns
    gain = tl.load(weight + columns).to(tl.float32)
    total = tl.load(sums + at).to(tl.float32) + tl.load(residual + at).to(tl.float32)
    tl.store(residual + at, total.to(tl.bfloat16))
    scale = tl.rsqrt(tl.sum(total * total, axis=0) / width + epsilon)
    tl.store(sums + at, (total * scale * gain).to(tl.bfloat16))


def add_norm(
    sums: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, epsilon: float
) -> None:
    """Adds `sums` to `residual`, and replaces them with its norm. A work-group takes a token."""
    tokens, width = residual.shape
    _add_norm[(tokens,)](sums, residual, weight, epsilon, width=width, num_warps=16)
