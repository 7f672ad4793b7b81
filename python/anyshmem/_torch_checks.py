"""Checks a call's arguments on the calling thread, before anything is queued."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from ._torch_collectives import Reduction
from ._torch_tensors import NUMBERS, describe

_REDUCTIONS = {
    ReduceOp.SUM: Reduction("sum"),
    ReduceOp.AVG: Reduction("avg"),
    ReduceOp.PRODUCT: Reduction("prod"),
    ReduceOp.MIN: Reduction("min"),
    ReduceOp.MAX: Reduction("max"),
    ReduceOp.BAND: Reduction("and"),
    ReduceOp.BOR: Reduction("or"),
    ReduceOp.BXOR: Reduction("xor"),
}
_BITWISE = ("and", "or", "xor")
_ON_BOOL = {"sum": "or", "max": "or", "prod": "and", "min": "and"} | {op: op for op in _BITWISE}


class Checks:
    """`rank` is this process's in the world, and `size` is the group's."""

    def __init__(self, rank: int, size: int, device: torch.device) -> None:
        self._rank, self._size, self._device = rank, size, device
        self._devices = {device, torch.device("cpu")}
        self._reductions: dict[tuple[int, torch.dtype], Reduction] = {}

    def refusal(self, call: str, cause: str, kind: type[Exception] = ValueError) -> Exception:
        return kind(f"rank {self._rank}: {call}: {cause}")

    def reachable(self, call: str, *tensors: Tensor) -> None:
        for tensor in tensors:
            if tensor.device not in self._devices:
                cause = f"a tensor is on {tensor.device}, but this rank runs on {self._device}"
                raise self.refusal(call, cause)
            if tensor.layout is not torch.strided:
                cause = f"a tensor has the layout {tensor.layout}, but must be dense"
                raise self.refusal(call, cause, TypeError)

    def alike(self, call: str, first: Tensor, *others: Tensor) -> None:
        """The tensors must be reachable, and have one dtype."""
        self.reachable(call, first, *others)
        for other in others:
            if other.dtype != first.dtype:
                cause = f"the tensors have both {first.dtype} and {other.dtype}"
                raise self.refusal(call, cause, TypeError)

    def fits(self, call: str, whole: Tensor, part: Tensor, parts: int = 1) -> None:
        self.alike(call, whole, part)
        if whole.numel() != part.numel() * parts:
            raise self.refusal(
                call,
                f"a tensor has {describe(whole.dtype, whole.numel())}, but must have "
                f"{part.numel() * parts}"
                + (f": {part.numel()} for each of {parts} ranks" if parts > 1 else " like another"),
            )

    def one_each(self, call: str, parts: Sequence[Tensor], *like: Tensor) -> None:
        if len(parts) != self._size:
            cause = f"a list has {len(parts)} tensors, but the group has {self._size} ranks"
            raise self.refusal(call, cause)
        self.alike(call, *like, *parts)

    def member(self, call: str, rank: int) -> int:
        if not 0 <= rank < self._size:
            raise self.refusal(call, f"rank {rank} is outside a group of {self._size}")
        return rank

    def splits(self, call: str, tensor: Tensor, rows: Sequence[int]) -> list[int]:
        """Gives the elements of each member's part. No `rows` stand for equal parts."""
        length = tensor.shape[0] if tensor.ndim else 1
        parts = [int(n) for n in rows] if len(rows) else [length // self._size] * self._size
        if len(parts) != self._size or min(parts) < 0 or sum(parts) != length:
            how = f"as {parts}" if len(rows) else "equally"
            raise self.refusal(
                call, f"{length} rows cannot be split {how} among {self._size} ranks"
            )
        row = math.prod(tensor.shape[1:])
        return [count * row for count in parts]

    def reduction(self, call: str, op: Any, dtype: torch.dtype) -> Reduction:
        # A ReduceOp's hash tells its kind, and is several times quicker to get.
        key = hash(op), dtype
        how = self._reductions.get(key)
        if how is None:
            how = self._find_reduction(call, op, dtype)
            if how.factor is None:
                self._reductions[key] = how
        return how

    def _find_reduction(self, call: str, op: Any, dtype: torch.dtype) -> Reduction:
        kind = op.op
        # The one that the table lacks is PREMUL_SUM, which keeps its factor in its state.
        how = _REDUCTIONS.get(kind) or Reduction("sum", op.__getstate__()[1])
        if dtype in NUMBERS and not (dtype.is_floating_point and how.op in _BITWISE):
            return how
        if dtype.is_complex and how.op in ("sum", "avg"):
            return how
        if dtype == torch.bool and how.op in _ON_BOOL:
            return Reduction(_ON_BOOL[how.op])
        raise self.refusal(call, f"{kind.name} is not defined for {dtype}", TypeError)
