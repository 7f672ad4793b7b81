"""Calls from a thread that has never chosen a GPU."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import anyshmem
import pytest
from support import neighbours, read, symmetric


def make_each_kind_of_call() -> None:
    previous, me, following = neighbours()
    source, result = symmetric([me]), symmetric([-1])
    anyshmem.get(result, source, following, stream=0)
    result.__dlpack__()
    anyshmem.synchronize(stream=0)
    assert read(result) == [following]
    assert anyshmem.atomic_fetch(source, previous, stream=0) == previous
    anyshmem.barrier(stream="host")
    anyshmem.free(result)
    team = anyshmem.WORLD.split(0, 1, anyshmem.n_pes())
    assert team is not None
    team.destroy()


def test_a_new_thread_may_call() -> None:
    with ThreadPoolExecutor(1) as thread:
        thread.submit(make_each_kind_of_call).result()


@pytest.mark.skipif(anyshmem.DEVICE != "cuda", reason="needs an NVIDIA GPU")
def test_a_new_thread_is_left_with_no_context_and_opens_none() -> None:
    """It takes two GPUs to see a context that is opened, since the job has one on its own GPU."""
    driver = ctypes.CDLL("libcuda.so.1")

    def contexts() -> tuple[int | None, list[int]]:
        """This thread's, and the GPUs on which the process has one."""
        current, count = ctypes.c_void_p(), ctypes.c_int()
        assert driver.cuCtxGetCurrent(ctypes.byref(current)) == 0
        assert driver.cuDeviceGetCount(ctypes.byref(count)) == 0
        gpus = []
        for gpu in range(count.value):
            flags, active = ctypes.pointer(ctypes.c_uint()), ctypes.c_int()
            assert driver.cuDevicePrimaryCtxGetState(gpu, flags, ctypes.byref(active)) == 0
            gpus += [gpu] * active.value
        return current.value, gpus

    _, before = contexts()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(make_each_kind_of_call).result()
        assert thread.submit(contexts).result() == (None, before)
