"""Turns any dense tensor into what the library takes: contiguous memory on the job's device."""

import torch
from torch import Tensor

# Every call takes these dtypes as they are.
NUMBERS = frozenset(
    [torch.int8, torch.int16, torch.int32, torch.int64]
    + [torch.uint8, torch.uint16, torch.uint32, torch.uint64]
    + [torch.float16, torch.bfloat16, torch.float32, torch.float64]
)


def is_direct(tensor: Tensor) -> bool:
    """Whether the tensor's memory holds its values in order."""
    return bool(
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_contiguous()
        and not (tensor.is_conj() or tensor.is_neg())
    )


def room_for(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor if it is direct and on the device, and else an empty one that is."""
    if tensor.device == device and is_direct(tensor):
        return tensor
    return torch.empty(tensor.shape, dtype=tensor.dtype, device=device)


def values_of(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor if it is direct and on the device, and else a copy that is."""
    room = room_for(tensor, device)
    return room if room is tensor else room.copy_(tensor.detach())


def flat(direct: Tensor) -> Tensor:
    # An axis of one element may have any stride, which a view with another dtype would refuse.
    return direct.detach().as_strided([direct.numel()], [1])


def as_bytes(direct: Tensor) -> Tensor:
    return flat(direct).view(torch.uint8)


def as_numbers(direct: Tensor) -> Tensor:
    """A flat view with one of the NUMBERS."""
    if direct.is_complex():
        return flat(torch.view_as_real(direct.detach()))
    return flat(direct) if direct.dtype in NUMBERS else as_bytes(direct)


def describe(dtype: torch.dtype, count: int) -> str:
    return f"{count} elements of {str(dtype).removeprefix('torch.')}"
