"""The memory pool."""

import ctypes
import gc

import anyshmem.torch
import pytest
import torch
import torch.distributed as dist
from anyshmem import _core

from .ranks import DEVICE, RANK, SIZE, full, needs_gpu

MIB = 1 << 20


def test_segments_fill_the_gaps_and_keep_their_array_alive() -> None:
    """This calls the allocator as PyTorch does, so that it needs no GPU."""
    common = ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p
    addresses, gpu = _core._pool_functions(), _core._gpu()
    take = ctypes.CFUNCTYPE(ctypes.c_void_p, *common)(addresses[0])
    give_back = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *common)(addresses[1])
    reserve = anyshmem.empty(3 * MIB + _core._POOL_ALIGNMENT, "uint8")
    _core._offer_to_pools(reserve)
    assert take(MIB, gpu + 1, None) is None

    segments = [take(MIB, gpu, None) for _ in range(3)]
    assert segments[0] % 512 == 0 and 0 <= segments[0] - reserve.address <= 512
    assert [segment - segments[0] for segment in segments] == [0, MIB, 2 * MIB]
    assert take(MIB, gpu, None) is None
    give_back(segments[1], MIB, gpu, None)
    assert take(2 * MIB, gpu, None) is None and take(MIB, gpu, None) == segments[1]

    gc.collect()
    anyshmem.collect()
    size = reserve.nbytes
    del reserve
    assert anyshmem.collect() == 0
    for segment in segments:
        give_back(segment, MIB, gpu, None)
    assert anyshmem.collect() == size


@pytest.mark.skipif(DEVICE.type != "cpu", reason="is about the cpu device")
def test_the_cpu_device_has_no_pool() -> None:
    with pytest.raises(anyshmem.Error, match="pools only for GPUs"):
        anyshmem.torch.memory_pool(MIB)


@needs_gpu
def test_a_pools_tensors_are_in_the_heap_wherever_each_rank_has_them() -> None:
    pool = anyshmem.torch.memory_pool(64 * MIB)
    with torch.cuda.use_mem_pool(pool):
        padding, tensor = full(7, (RANK + 1) * MIB), full(RANK, MIB)
    assert anyshmem.peer(tensor, RANK) is not None  # It raises for memory outside the heap.
    dist.all_reduce(tensor)
    assert (tensor == sum(range(SIZE))).all() and (padding == 7).all()
    with pytest.raises(torch.OutOfMemoryError), torch.cuda.use_mem_pool(pool):
        full(0, 64 * MIB)
