"""Turns any dense tensor into what the library takes: contiguous memory on the job's device."""

import torch
from torch import Tensor

# Every call takes these dtypes as they are.
NUMBERS = frozenset(
    getattr(torch, name)
    for name in "int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "float16 bfloat16 float32 float64".split()
)


def is_direct(tensor: Tensor) -> bool:
    """Whether the tensor's memory holds its values in order."""
    return bool(
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_contiguous()
        and not (tensor.is_conj() or tensor.is_neg())
    )


def room_for(tensor: Tensor, device: torch.device) -> Tensor:
    """The tensor if it is direct and on the device, and else an empty one of its shape and dtype that is."""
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
