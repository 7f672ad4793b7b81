import gc
import random
import threading

import anyshmem
import numpy as np
import pytest
from support import neighbours, read, symmetric

heap_on_host = pytest.mark.skipif(anyshmem.DEVICE != "cpu", reason="NumPy cannot see a GPU")


def collect_all() -> None:
    gc.collect()
    anyshmem.collect()


def test_shapes_and_dtypes_are_taken_as_libraries_spell_them() -> None:
    for dtype in ("int16", np.int16, np.dtype("i2")):
        array = anyshmem.zeros([2, np.int64(3)], dtype)
        assert (array.shape, array.dtype, array.size, array.nbytes) == ((2, 3), "int16", 6, 12)
    assert read(array) == [[0] * 3] * 2
    assert anyshmem.empty((), float).nbytes == 8
    assert read(anyshmem.empty((0, 4), bool)) == []
    assert repr(array) == "<anyshmem.Array int16 (2, 3)>"


def test_indexing_gives_views_of_rows() -> None:
    array = symmetric([[1, 2], [3, 4], [5, 6]])
    assert [read(row) for row in (array[-1], array[0][1], array[2:1])] == [[5, 6], 2, []]
    assert read(array[1:]) == [[3, 4], [5, 6]]
    with pytest.raises(IndexError, match="index 3 is outside a length of 3"):
        array[3]
    with pytest.raises(ValueError, match="step of 2"):
        array[::2]


@heap_on_host
def test_numpy_shares_our_memory_and_a_peers() -> None:
    previous, me, following = neighbours()
    array = anyshmem.zeros((2, 3), "int32")
    ours = np.from_dlpack(array)
    assert ours.ctypes.data == array.address
    view = anyshmem.peer(ours[1], following)
    assert (view is None) == (anyshmem.WORLD.translate(following, anyshmem.SHARED) is None)
    if view is None:
        anyshmem.put(ours[1], np.full(3, me + 1, np.int32), following)
    else:
        np.from_dlpack(view)[:] = me + 1
    anyshmem.barrier()
    assert ours.tolist() == [[0] * 3, [previous + 1] * 3]


@heap_on_host
@pytest.mark.parametrize("call", ["get", "atomic_fetch", "reduce", "broadcast"])
def test_numpy_waits_for_a_queued_result_but_for_nothing_later(call: str) -> None:
    me = anyshmem.my_pe()
    source, result, gate = symmetric([7]), symmetric([0]), symmetric([0])
    anyshmem.signal_wait(gate, ">=", 1, stream=0)
    if call == "get":
        anyshmem.get(result, source, me, stream=0)
    elif call == "atomic_fetch":
        anyshmem.atomic_fetch(source, me, out=result, stream=0)
    elif call == "reduce":
        anyshmem.reduce(result, source, "max", stream=0)
    else:
        anyshmem.broadcast(result, source, 0, stream=0)
    anyshmem.signal_wait(gate, ">=", 2, stream=0)

    result.__dlpack__(stream=-1)
    assert np.from_dlpack(source).tolist() == [7]
    opener = threading.Timer(0.1, lambda: anyshmem.signal(gate, 1, me, stream="host"))
    opener.start()
    seen = np.from_dlpack(result[:1]).tolist()
    opener.join()
    anyshmem.signal(gate, 2, me, stream="host")
    anyshmem.synchronize(stream=0)
    assert seen == [7]


@pytest.mark.parametrize("stream", [-2, "host", 1.5])
def test_dlpack_refuses_what_is_no_stream(stream: object) -> None:
    with pytest.raises(ValueError, match="must be None, -1 or a stream's handle"):
        anyshmem.empty(4).__dlpack__(stream=stream)


def test_dlpack_never_copies() -> None:
    array = anyshmem.empty(4)
    with pytest.raises(BufferError, match="never copied"):
        array.__dlpack__(copy=True)
    with pytest.raises(BufferError, match="cannot reach"):
        array.__dlpack__(dl_device=(4, 0))


@pytest.mark.parametrize("holder", ["array", "row", "capsule", "versioned capsule", "peer"])
def test_memory_lasts_while_any_pe_refers_to_it(holder: str) -> None:
    collect_all()
    array = anyshmem.empty((10, 100), "uint8")
    held = {
        "array": array,
        "row": array[3],
        "capsule": array.__dlpack__(),
        "versioned capsule": array.__dlpack__(max_version=(1, 0)),
        "peer": anyshmem.peer(array, anyshmem.my_pe()),
    }[holder]
    del array
    if anyshmem.my_pe() != anyshmem.n_pes() - 1:
        held = None
    assert anyshmem.collect() == 0
    del held
    assert anyshmem.collect() == 1000


def test_free_ends_an_array_but_not_its_views() -> None:
    collect_all()
    array = symmetric([1, 2, 3])
    view = array[1:]
    anyshmem.free(array)
    for use in (anyshmem.free, read, np.from_dlpack):
        with pytest.raises(ValueError, match="has been freed"):
            use(array)
    symmetric([7, 8, 9])
    assert read(view) == [2, 3]


def test_dropped_arrays_are_reused_without_being_asked() -> None:
    assert len({anyshmem.empty(1 << 20).address for _ in range(10)}) == 1


def test_only_what_every_pe_has_dropped_is_collected_from_many() -> None:
    collect_all()
    arrays = [anyshmem.empty(1, "int8") for _ in range(1500)]
    chances = [random.Random(pe) for pe in range(anyshmem.n_pes())]
    kept = [set(chance.sample(range(len(arrays)), 200 + pe)) for pe, chance in enumerate(chances)]
    arrays = [arrays[index] for index in kept[anyshmem.my_pe()]]
    assert anyshmem.collect() == 1500 - len(set().union(*kept))
    del arrays
    assert anyshmem.collect() == len(set().union(*kept))


def test_pes_may_drop_arrays_in_any_order() -> None:
    chance = random.Random(anyshmem.my_pe())
    kept: dict[int, anyshmem.Array] = {}
    for serial in range(40):
        kept[serial] = symmetric([serial] * (1 + serial % 7))
        if chance.random() < 0.8:
            del kept[chance.choice(list(kept))]
        for number, array in kept.items():
            assert read(array) == [number] * len(array)


def test_running_out_of_memory_leaves_the_job_usable() -> None:
    with pytest.raises(MemoryError):
        anyshmem.empty(1 << 50, "uint8")
    assert read(symmetric([1])) == [1]
