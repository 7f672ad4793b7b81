import ctypes
import operator
import threading
from typing import Any

import anyshmem
import numpy as np
import pytest
from support import neighbours, read, symmetric


def test_put_and_get(stream: object) -> None:
    previous, me, following = neighbours()
    source, inbox = symmetric([me, me + 10, me + 20]), symmetric([-1] * 7)
    anyshmem.put(inbox[1:3], source[1:], following, stream=stream)
    anyshmem.get(inbox[3:6], source, following, stream=stream)
    anyshmem.put(inbox[:0], source[:0], following, stream=stream)
    anyshmem.barrier(stream=stream)
    fetched = [following, following + 10, following + 20]
    assert read(inbox) == [-1, previous + 10, previous + 20, *fetched, -1]


def test_host_memory_may_be_reused_as_soon_as_a_call_returns(stream: object) -> None:
    _, me, _ = neighbours()
    inbox, buffer = anyshmem.zeros(3, "uint8"), bytearray(b"abc")
    anyshmem.put(inbox, buffer, me, stream=stream)
    buffer[:] = b"xyz"
    anyshmem.put(inbox[2:], b"d", me, stream=stream)
    anyshmem.quiet(stream=stream)
    anyshmem.get(buffer, inbox, me, stream=stream)
    assert buffer == b"abd"


def test_a_buffer_may_leave_out_its_strides() -> None:
    _, me, _ = neighbours()
    array, buffer = symmetric([1, 2, 3]), (ctypes.c_int64 * 2)()
    anyshmem.get(buffer, array[1:], me)
    anyshmem.put(array[:2], buffer, me)
    assert (list(buffer), read(array)) == ([2, 3], [2, 3, 3])


def test_signals_announce_data(stream: object) -> None:
    previous, me, following = neighbours()
    source, inbox, signals = symmetric([me] * 999), symmetric([-1] * 999), symmetric([0, 0])
    anyshmem.put_signal(inbox, source, signals[0], 1 << 40, following, stream=stream)
    anyshmem.signal_wait(signals[0], "==", 1 << 40, stream=stream)
    assert read(inbox) == [previous] * 999
    for pe in range(anyshmem.n_pes()):
        anyshmem.signal(signals[1], 2, pe, op="add", stream=stream)
    anyshmem.fence(stream=stream)
    anyshmem.signal_wait(signals[1], ">=", 2 * anyshmem.n_pes(), stream=stream)
    assert read(signals) == [1 << 40, 2 * anyshmem.n_pes()]


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_integer_atomics_follow_a_model(dtype: str, stream: object) -> None:
    _, _, pe = neighbours()
    target, old = symmetric([12, 99], dtype), symmetric([0], dtype)
    model = 12
    for name in ("add", "and", "or", "xor"):
        apply = getattr(operator, f"__{name}__")
        fetching = getattr(anyshmem, f"atomic_fetch_{name}")
        getattr(anyshmem, f"atomic_{name}")(target[0], 27, pe, stream=stream)
        model = apply(model, 27)
        assert fetching(target[0], 54, pe, out=old, stream=stream) is None
        assert read(old) == [model]
        model = apply(model, 54)
        assert fetching(target[0], 101, pe, stream=stream) == model
        model = apply(model, 101)
    assert anyshmem.atomic_compare_swap(target[0], model + 1, 5, pe, stream=stream) == model
    anyshmem.atomic_compare_swap(target[0], model, 6, pe, out=old, stream=stream)
    anyshmem.barrier(stream=stream)
    assert (read(old), read(target)) == ([model], [6, 99])


@pytest.mark.parametrize(
    ("dtype", "value"), [("float32", -1.5), ("float64", 0.1), ("int32", -7), ("uint64", 2**64 - 1)]
)
def test_set_swap_and_fetch(dtype: str, value: float, stream: object) -> None:
    _, _, pe = neighbours()
    target, old = symmetric([0], dtype), np.zeros(1, dtype)
    anyshmem.atomic_set(target, value, pe, stream=stream)
    assert anyshmem.atomic_swap(target, 3, pe, stream=stream) == value
    anyshmem.atomic_fetch(target, pe, out=old, stream=stream)
    assert old[0] == 3
    assert anyshmem.atomic_fetch_add(target, 2, pe, stream=stream) == 3
    assert anyshmem.atomic_fetch(target, pe, stream=stream) == 5


def test_atomics_of_threads_and_streams_lose_nothing() -> None:
    counter = symmetric([0])

    def add(stream: object) -> None:
        for _ in range(50):
            anyshmem.atomic_add(counter, 1, 0, stream=stream)
        anyshmem.quiet(stream=stream)

    threads = [threading.Thread(target=add, args=[stream]) for stream in ("host", "host", 0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    anyshmem.barrier(stream=0)
    assert anyshmem.atomic_fetch(counter, 0, stream=0) == 150 * anyshmem.n_pes()


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32"])
def test_waits_and_tests(dtype: str) -> None:
    values = symmetric([5, 0, 7], dtype)
    assert anyshmem.wait_until(values[2], ">", 6) == 7
    comparisons: dict[Any, bool] = {
        "==": False,
        "!=": True,
        ">": True,
        ">=": True,
        "<": False,
        "<=": False,
    }
    assert {cmp: anyshmem.test(values[0], cmp, 4) for cmp in comparisons} == comparisons
    assert anyshmem.wait_some(values, "!=", 0) == [0, 2]
    assert anyshmem.wait_any(values, "!=", 0, ignore=[0]) == 2
    assert anyshmem.wait_any(values, "==", 9, ignore=range(3)) is None
    anyshmem.wait_all(values, ">=", 5, ignore={1})
    assert not anyshmem.test_all(values, ">=", 5)
    assert anyshmem.test_any(values, "==", 9) is None
    assert anyshmem.test_some(values, "<", 6) == [0, 1]


def test_a_blocked_call_lets_other_threads_run(stream: object) -> None:
    flag = symmetric([0])
    timer = threading.Timer(
        0.05, anyshmem.atomic_set, [flag, 1, anyshmem.my_pe()], {"stream": "host"}
    )
    timer.start()
    anyshmem.signal_wait(flag, "==", 1, stream=stream)
    anyshmem.synchronize(stream=stream)
    assert anyshmem.test(flag, "==", 1, stream="host")
    timer.join()


@pytest.mark.parametrize("dtype", [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)])
def test_a_wait_takes_and_returns_the_whole_range_of_its_type(dtype: str) -> None:
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    ends = symmetric([least, most], dtype)
    assert anyshmem.wait_until(ends[0], "<", most) == least
    assert anyshmem.wait_until(ends[1], ">", least) == most
    for outside in (least - 1, most + 1):
        with pytest.raises(ValueError, match=f"{outside}, which {dtype} cannot hold"):
            anyshmem.test(ends[0], "==", outside)
