"""Checks a call's arguments on the calling thread, before anything is sent."""

import operator
from typing import Any

import torch
from torch import Tensor

topk_idx_t = torch.int64

# These are the limits of anyshmem/experts.h.
MAX_TOP_K, MAX_EXPERTS = 16, 2048

RUN = 128
"""The channels that share a scale in FP8."""


def address_of(tensor: Tensor | None) -> int:
    return 0 if tensor is None else int(tensor.data_ptr())


class Checks:
    """The checks of one call. `rank` is this process's in the buffer's group."""

    def __init__(self, call: str, rank: int, ranks: int, device: torch.device) -> None:
        self._call, self._rank, self._ranks, self._device = call, rank, ranks, device

    def refusal(self, cause: str, kind: type[Exception] = ValueError) -> Exception:
        return kind(f"rank {self._rank}: {self._call}: {cause}")

    def number(self, name: str, value: Any, least: int, most: int = 2**62) -> int:
        if not hasattr(value, "__index__"):
            raise self.refusal(f"{name} is {value!r}, but must be a whole number", TypeError)
        if not least <= value <= most:
            bound = f"at least {least}" if value < least else f"at most {most}"
            raise self.refusal(f"{name} is {value}, but must be {bound}")
        return operator.index(value)

    def experts(self, name: str, value: Any) -> int:
        experts = self.number(name, value, 1, MAX_EXPERTS)
        if experts % self._ranks:
            raise self.refusal(
                f"{name} is {experts}, which {self._ranks} ranks cannot share evenly"
            )
        return experts

    def tensor(
        self,
        name: str,
        tensor: Any,
        dtypes: torch.dtype | tuple[torch.dtype, ...],
        *shape: int | None,
        is_dense: bool = True,
    ) -> torch.Size:
        """Gives the tensor's shape. None in `shape` stands for any length."""
        if not isinstance(tensor, Tensor):
            raise self.refusal(
                f"{name} is {type(tensor).__name__}, but must be a tensor", TypeError
            )
        dtypes = dtypes if isinstance(dtypes, tuple) else (dtypes,)
        if tensor.dtype not in dtypes:
            cause = f"{name} has {tensor.dtype}, but must have {' or '.join(map(str, dtypes))}"
            raise self.refusal(cause, TypeError)
        if tensor.device != self._device:
            cause = f"{name} is on {tensor.device}, but this rank runs on {self._device}"
            raise self.refusal(cause + "; ANYSHMEM_DEVICE=cpu takes CPU tensors" * tensor.is_cpu)
        found = tensor.shape
        if found != shape and (
            len(found) != len(shape)
            or any(wanted not in (None, n) for wanted, n in zip(shape, found, strict=True))
        ):
            wanted = ", ".join("any" if n is None else str(n) for n in shape)
            raise self.refusal(f"{name} has the shape {list(found)}, but must have [{wanted}]")
        if is_dense and not tensor.is_contiguous():
            raise self.refusal(f"{name} has the strides {tensor.stride()}, but must be contiguous")
        return found

    def optional(self, name: str, tensor: Any, dtype: torch.dtype, *shape: int) -> None:
        if tensor is not None:
            self.tensor(name, tensor, dtype, *shape)

    def hidden(self, name: str, hidden: int, multiple: int) -> None:
        if hidden == 0 or hidden % multiple:
            raise self.refusal(f"{name} has rows of {hidden}, but needs a multiple of {multiple}")

    def choices(self, topk_idx: Any, tokens: int | None) -> tuple[int, int]:
        """Gives the tokens and the experts that each chooses."""
        tokens, top_k = self.tensor("topk_idx", topk_idx, topk_idx_t, tokens, None)
        return tokens, self.number("the length of topk_idx's rows", top_k, 1, MAX_TOP_K)
