"""Where this rank is, and tensors whose sums are exact in any order."""

import os
from typing import Any

import anyshmem.torch
import pytest
import torch
from torch import Tensor

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
BEFORE, AFTER = (RANK - 1) % SIZE, (RANK + 1) % SIZE
DEVICE = torch.device("cpu")
if anyshmem.DEVICE != "cpu":
    DEVICE = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(DEVICE)

needs_gpu = pytest.mark.skipif(DEVICE.type == "cpu", reason="needs a GPU")


def draw(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Small whole numbers on the CPU, which differ from rank to rank."""
    return torch.randint(0, 5, shape).to(dtype)


def full(value: float, *shape: int) -> Tensor:
    return torch.full(shape, float(value), device=DEVICE)


def assert_same(ours: Any, expected: Any) -> None:
    torch.testing.assert_close(ours, expected, rtol=0, atol=0, check_device=False)
