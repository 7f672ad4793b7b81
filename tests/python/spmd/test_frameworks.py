"""PyTorch and CuPy. Each test is skipped where its library, or a GPU that it needs, is missing."""

import time
from typing import Any

import anyshmem
import pytest
from support import neighbours, read, symmetric

needs_gpu = pytest.mark.skipif(anyshmem.DEVICE == "cpu", reason="needs a GPU")


@pytest.fixture
def torch() -> Any:
    return pytest.importorskip("torch")


@pytest.fixture
def cupy() -> Any:
    return pytest.importorskip("cupy")


def test_tensors_share_memory_and_keep_it(torch: Any) -> None:
    previous, me, following = neighbours()
    array = anyshmem.zeros((2, 3), torch.bfloat16)
    tensor = torch.from_dlpack(array)
    assert (tensor.data_ptr(), tensor.dtype) == (array.address, torch.bfloat16)
    assert tensor.is_cuda == (anyshmem.DEVICE != "cpu")
    anyshmem.free(array)
    anyshmem.put(tensor[1], torch.full_like(tensor[1], me + 1), following)
    anyshmem.barrier()
    assert tensor.tolist() == [[0] * 3, [previous + 1] * 3]
    anyshmem.reduce(tensor, tensor)
    assert tensor[1, 0] == sum(range(anyshmem.n_pes() + 1))

    anyshmem.barrier()
    view = anyshmem.peer(tensor[0, 1:], following)
    assert view is not None
    torch.from_dlpack(view).fill_(me + 1)
    anyshmem.barrier()
    assert tensor[0].tolist() == [0, previous + 1, previous + 1]


def test_bad_tensors_are_named(torch: Any) -> None:
    tensor = torch.from_dlpack(anyshmem.zeros((2, 2)))
    with pytest.raises(ValueError, match="dest is not contiguous"):
        anyshmem.put(tensor.T, tensor, 0)
    with pytest.raises(ValueError, match="dest is not symmetric"):
        anyshmem.put(tensor.clone(), tensor, 0)
    with pytest.raises(TypeError, match="source has float16"):
        anyshmem.put(tensor, tensor.half(), 0)


def test_lazy_views_are_refused_until_resolved(torch: Any) -> None:
    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("needs a PyTorch with DLPack's C interface")
    conjugate = torch.tensor([1 + 2j]).conj()
    for view, dtype, value in [(conjugate, "complex64", 1 - 2j), (conjugate.imag, "float32", -2)]:
        array = anyshmem.zeros(1, dtype)
        with pytest.raises(ValueError, match="source is a lazy view"):
            anyshmem.put(array, view, anyshmem.my_pe())
        anyshmem.put(array, view.resolve_conj().resolve_neg(), anyshmem.my_pe())
        assert read(array) == [value]


@needs_gpu
def test_calls_are_queued_on_pytorchs_current_stream(torch: Any) -> None:
    flag, side = symmetric([0]), torch.cuda.Stream()
    with torch.cuda.stream(side):
        anyshmem.signal_wait(flag, "==", 1)
    assert torch.cuda.current_stream().query() and not side.query()
    anyshmem.signal(flag, 1, anyshmem.my_pe())
    anyshmem.synchronize(stream=side)
    assert side.query()


@needs_gpu
@pytest.mark.parametrize("on_default_stream", [True, False])
def test_a_consumers_stream_waits_for_a_queued_get_but_for_nothing_later(
    torch: Any, on_default_stream: bool
) -> None:
    me = anyshmem.my_pe()
    source, result, gate = symmetric([7]), symmetric([0]), symmetric([0])
    producer = torch.cuda.Stream()
    consumer = torch.cuda.default_stream() if on_default_stream else torch.cuda.Stream()
    seen = torch.from_dlpack(result).clone()
    torch.cuda.synchronize()

    anyshmem.signal_wait(gate, ">=", 1, stream=producer)
    anyshmem.get(result, source, me, stream=producer)
    anyshmem.signal_wait(gate, ">=", 2, stream=producer)
    with torch.cuda.stream(consumer):
        result.__dlpack__(stream=-1)
        torch.from_dlpack(source)
        anyshmem.synchronize()
        seen.copy_(torch.from_dlpack(result))
    time.sleep(0.1)
    ran_early = consumer.query()
    anyshmem.signal(gate, 1, me, stream="host")
    deadline = time.monotonic() + 10
    while not (ran_in_time := consumer.query()) and time.monotonic() < deadline:
        time.sleep(0.01)
    anyshmem.signal(gate, 2, me, stream="host")
    torch.cuda.synchronize()
    assert (ran_early, ran_in_time, seen.item()) == (False, True, 7)


@needs_gpu
def test_a_consumers_stream_waits_for_the_current_one(torch: Any) -> None:
    gate = symmetric([0])
    current, consumer = torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(current):
        anyshmem.signal_wait(gate, "==", 1)
        gate.__dlpack__(stream=consumer.cuda_stream)
    time.sleep(0.1)
    ran_early = consumer.query()
    anyshmem.signal(gate, 1, anyshmem.my_pe(), stream="host")
    anyshmem.synchronize(stream=consumer)
    assert not ran_early


@needs_gpu
def test_an_export_disturbs_no_capture(torch: Any) -> None:
    me = anyshmem.my_pe()
    source, result = symmetric([7]), symmetric([0])
    anyshmem.get(result, source, me)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        anyshmem.get(result, source, me)
        torch.from_dlpack(result).add_(1)
    graph.replay()
    assert torch.from_dlpack(result).item() == 8


@needs_gpu
def test_a_pytorch_graph_replays_every_kind_of_call(torch: Any) -> None:
    previous, me, following = neighbours()
    n_pes = anyshmem.n_pes()
    mine, inbox, fetched, total, gathered, signal, counter = (
        torch.from_dlpack(anyshmem.zeros(size, "int64"))
        for size in (70000, 70000, 70000, 70000, n_pes, 1, 1)
    )
    ticket = torch.zeros_like(counter)
    mine += 100 * me
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        mine += 1
        anyshmem.put_signal(inbox, mine, signal, 1, following)
        anyshmem.signal_wait(signal, "==", 1)
        signal.zero_()
        anyshmem.get(fetched, mine, previous)
        anyshmem.atomic_fetch_add(counter, 1, following, out=ticket)
        anyshmem.reduce(total, mine)
        anyshmem.fcollect(gathered, mine[:1])
        anyshmem.barrier()
        with pytest.raises(anyshmem.Error, match="a graph cannot capture it"):
            anyshmem.atomic_fetch(counter, 0)
    for step in range(1, 6):
        graph.replay()
        values = [100 * pe + step for pe in range(n_pes)]
        assert set(inbox.tolist()) == set(fetched.tolist()) == {values[previous]}
        assert set(total.tolist()) == {sum(values)}
        assert (gathered.tolist(), ticket.item()) == (values, step - 1)
        anyshmem.barrier()


@needs_gpu
def test_cupy_shares_memory_and_its_stream_is_captured(cupy: Any) -> None:
    previous, me, following = neighbours()
    array = anyshmem.zeros(3, cupy.int64)
    inbox, mine = cupy.from_dlpack(array), cupy.array([me, me, me], cupy.int64)
    assert inbox.data.ptr == array.address
    with pytest.raises(ValueError, match="source is not contiguous"):
        anyshmem.put(inbox[:2], mine[::2], following)
    cupy.cuda.Device().synchronize()

    with cupy.cuda.Stream(non_blocking=True) as side:
        side.begin_capture()
        anyshmem.put(inbox[1:], mine[1:], following)
        anyshmem.barrier()
        graph = side.end_capture()
        assert read(array) == [0, 0, 0]
        anyshmem.barrier(stream="host")
        graph.launch(side)
        assert inbox.tolist() == [0, previous, previous]


@needs_gpu
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(), (0,), (2, 3), (1,) * 8 + (2,)])
def test_cupy_arrays_of_any_type_and_shape(cupy: Any, dtype: str, shape: tuple[int, ...]) -> None:
    previous, me, following = neighbours()
    inbox = cupy.from_dlpack(anyshmem.zeros((2, *shape), dtype))
    anyshmem.put(inbox[1, ...], cupy.full(shape, me + 1).astype(dtype), following)
    anyshmem.barrier()
    assert not inbox[0].any()
    assert cupy.array_equal(inbox[1], cupy.full(shape, previous + 1).astype(dtype))
    with pytest.raises(TypeError, match=f"dest has dtype {dtype}, but source has int16"):
        anyshmem.put(inbox, cupy.zeros(inbox.shape, "int16"), following)
