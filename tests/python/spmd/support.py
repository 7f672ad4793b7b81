"""Moves values in and out of symmetric arrays, wherever the heap is."""

from typing import Any

import anyshmem
import numpy as np


def neighbours() -> tuple[int, int, int]:
    """The previous PE, this one and the next."""
    me, n_pes = anyshmem.my_pe(), anyshmem.n_pes()
    return (me - 1) % n_pes, me, (me + 1) % n_pes


def symmetric(values: Any, dtype: str = "int64") -> anyshmem.Array:
    local = np.array(values, dtype)
    array = anyshmem.empty(local.shape, dtype)
    anyshmem.put(array, local, anyshmem.my_pe(), stream="host")
    anyshmem.barrier(stream="host")
    return array


def read(array: anyshmem.Array) -> Any:
    """The values, once the default stream has finished."""
    local = np.empty(array.shape, array.dtype)
    anyshmem.get(local, array, anyshmem.my_pe(), stream=0)
    return local.tolist()
