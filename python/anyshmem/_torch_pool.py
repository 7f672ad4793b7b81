"""A pool of PyTorch's caching allocator whose memory is in the symmetric heap."""

import ctypes
import functools
from typing import Any

import torch

from . import _core
from ._arrays import empty


@functools.cache
def _allocator() -> Any:
    allocator = torch._C._cuda_customAllocator(*_core._pool_functions())
    # PyTorch frees through it even while the interpreter ends, so it must never be destroyed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))
    return allocator


def memory_pool(size: int) -> Any:
    """Sets aside `size` bytes of the heap, and gives a torch.cuda.MemPool that draws on them.

    This call is collective over the job. Allocating from the pool is not.
    """
    if _core._gpu() < 0:
        raise _core.Error(
            f"rank {_core.my_pe()}: memory_pool: PyTorch has pools only for GPUs; use "
            "torch.from_dlpack(anyshmem.empty(...))"
        )
    reserve = empty(size + _core._POOL_ALIGNMENT, "uint8")
    _core._offer_to_pools(reserve)
    with torch.cuda.device(_core._gpu()):
        pool = torch.cuda.MemPool(_allocator())
    pool.anyshmem_reserve = reserve  # The offer stands for as long as the array lives.
    return pool
