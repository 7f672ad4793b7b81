"""Normal mode gives what one process works out."""

import pytest
import torch
from anyshmem.deep_ep import Buffer, Config

from . import reference
from .ranks import DEVICE, RANK, SIZE, assert_same, decode, dispatch, inputs_of, needs_gpu
from .reference import draw_batch


def local_choices(batch, rank):
    """The received tokens' experts by their local numbers, and their weights."""
    local = batch.received(batch.topk_idx, rank) - rank * batch.local
    elsewhere = (local < 0) | (local >= batch.local)
    weights = batch.received(batch.weights, rank)
    return local.masked_fill(elsewhere, -1), weights.masked_fill(elsewhere, 0)


def summed(batch):
    """What a combine gives if each rank multiplies its rows by its number plus 1."""
    rows = [batch.received(batch.x, rank) * (rank + 1) for rank in range(SIZE)]
    return batch.returned(rows, RANK)


@pytest.mark.parametrize("seed", range(6))
def test_tokens_reach_their_ranks_and_come_home(buffer, seed):
    wide = {"local": 5, "top_k": 16} if seed == 0 else {}
    batch = draw_batch(seed, SIZE, most_tokens=[3, 40][seed % 2], **wide)
    x, topk_idx, weights = inputs_of(batch, RANK)
    per_rank, _, per_expert, in_rank, _ = buffer.get_dispatch_layout(topk_idx, batch.experts)
    assert_same(in_rank, batch.in_rank(RANK))
    assert_same(per_rank, batch.in_rank(RANK).sum(0).int())
    assert per_expert.tolist() == [len(batch.choosers(RANK, e)) for e in range(batch.experts)]

    alignment, config = [1, 8][seed % 2], Config(2 + 2 * (seed % 3))
    received, local, local_weights, counts, handle, event = dispatch(
        buffer, x, topk_idx, weights, batch.experts, expert_alignment=alignment, config=config
    )
    assert event.event is None
    assert_same(received, batch.received(batch.x, RANK))
    expected, expected_weights = local_choices(batch, RANK)
    assert_same(local, expected)
    assert_same(local_weights, expected_weights)
    exact = [int((expected == expert).sum()) for expert in range(batch.local)]
    assert counts == [count + -count % alignment for count in exact]

    bias = [None, x, (x, x * 2)][seed % 3]
    out, out_weights, _ = buffer.combine(received * (RANK + 1), handle, local_weights, bias, config)
    assert_same(out, (summed(batch) + batch.x[RANK] * [0, 1, 3][seed % 3]).bfloat16())
    assert_same(out_weights, weights * (topk_idx >= 0))


@pytest.mark.parametrize("layout", ["rows", "columns", "packed"])
def test_quantized_tokens_bring_their_scales(buffer, layout):
    batch = draw_batch(10, SIZE, hidden=640, most_tokens=9)
    values, scales = zip(*(reference.quantize(x, True) for x in batch.x), strict=True)
    if layout == "packed":
        scales = list(map(reference.pack_exponents, scales))
    ours = scales[RANK].to(DEVICE)
    ours = ours if layout == "rows" else ours.T.contiguous().T
    pair = values[RANK].to(DEVICE).view(torch.float8_e4m3fn), ours
    (received, received_scales), *_ = dispatch(
        buffer, pair, *inputs_of(batch, RANK)[1:], batch.experts
    )
    assert received.dtype == torch.float8_e4m3fn
    assert_same(received.view(torch.uint8), batch.received(values, RANK))
    assert_same(received_scales, batch.received(scales, RANK))


def test_handles_outlive_other_calls_of_both_modes(buffer):
    batches = [draw_batch(seed, SIZE) for seed in (20, 21)]
    handles = [dispatch(buffer, *inputs_of(b, RANK), b.experts)[4] for b in batches]
    buffer.clean_low_latency_buffer(batches[0].most_tokens, batches[0].hidden, batches[0].experts)
    assert_same(decode(buffer, batches[0]), reference.layer_output(batches[0], RANK))
    for batch, handle in zip(batches, handles, strict=True):
        batch.x = [-x[:, :128].contiguous() for x in batch.x]
        received, *rest, _ = buffer.dispatch(batch.x[RANK].to(DEVICE), handle)
        assert rest == [None] * 4
        assert_same(received, batch.received(batch.x, RANK))
        out, out_weights, _ = buffer.combine(received * (RANK + 1), handle)
        assert_same(out, summed(batch).bfloat16())
        assert out_weights is None


def test_is_token_in_rank_is_enough_to_route(buffer):
    batch = draw_batch(22, SIZE, tokens=5)
    x, topk_idx, _ = inputs_of(batch, RANK)
    per_rank, per_node, per_expert, in_rank, _ = buffer.get_dispatch_layout(topk_idx, batch.experts)
    received, local, weights, counts, _, _ = buffer.dispatch(
        x, None, per_rank, per_node, in_rank, per_expert
    )
    assert_same(received, batch.received(batch.x, RANK))
    assert local is None and weights is None
    assert counts == [int((local_choices(batch, RANK)[0] == e).sum()) for e in range(batch.local)]


def test_tokens_that_do_not_fit_take_several_rounds(buffer):
    batch = draw_batch(23, SIZE, hidden=640, local=1, top_k=3, tokens=301)
    received, _, _, _, handle, _ = dispatch(buffer, *inputs_of(batch, RANK), batch.experts)
    assert_same(received, batch.received(batch.x, RANK))
    assert_same(buffer.combine(received * (RANK + 1), handle)[0], summed(batch).bfloat16())


def test_with_the_worst_case_the_host_does_not_wait(buffer):
    """On a GPU, a graph captures the calls."""

    def layer():
        received, local, _, counts, handle, _ = dispatch(
            buffer, *inputs, batch.experts, num_worst_tokens=SIZE * 6
        )
        assert counts == [] and len(received) == SIZE * 6
        return received, local, buffer.combine(received * (RANK + 1), handle)[0]

    shape = {"hidden": 128, "local": 2, "top_k": 2, "tokens": 6}
    batch = draw_batch(30, SIZE, **shape)
    inputs = inputs_of(batch, RANK)
    received, local, out = layer()
    if DEVICE.type == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            received, local, out = layer()
        for seed in (31, 32, 33):
            batch = draw_batch(seed, SIZE, **shape)
            for tensor, values in zip(inputs, inputs_of(batch, RANK), strict=True):
                tensor.copy_(values)
            graph.replay()
    rows = batch.received(batch.x, RANK)
    assert_same(received[: len(rows)], rows)
    assert_same(local[: len(rows)], local_choices(batch, RANK)[0])
    assert (local[len(rows) :] == -1).all()
    assert_same(out, summed(batch).bfloat16())


@pytest.mark.parametrize("on_comm_stream", [False, True])
def test_events_chain_the_calls(buffer, on_comm_stream):
    batch = draw_batch(40, SIZE, tokens=9)
    x, topk_idx, weights = inputs_of(batch, RANK)
    way = {"async_finish": True, "allocate_on_comm_stream": on_comm_stream}
    per_rank, per_node, per_expert, in_rank, event = buffer.get_dispatch_layout(
        topk_idx, batch.experts, previous_event=Buffer.capture(), **way
    )
    received, _, _, _, handle, event = buffer.dispatch(
        x,
        None,
        per_rank,
        per_node,
        in_rank,
        per_expert,
        topk_idx,
        weights,
        previous_event=event,
        **way,
    )
    with event:
        assert event.event is not None
    outputs = received * (RANK + 1)
    out, _, event = buffer.combine(outputs, handle, previous_event=Buffer.capture(), **way)
    event.current_stream_wait()
    assert_same(out, summed(batch).bfloat16())


@needs_gpu
@pytest.mark.parametrize("keeps_event", [False, True])
def test_a_dropped_input_is_not_reused_while_the_call_is_queued(buffer, keeps_event):
    batch = draw_batch(41, SIZE, tokens=9)
    received, _, _, _, handle, _ = dispatch(buffer, *inputs_of(batch, RANK), batch.experts)
    torch.full_like(received * (RANK + 1), 99)  # Both kernels are loaded before the delay.
    with torch.cuda.stream(buffer.get_comm_stream()):
        torch.cuda._sleep(20_000_000)
    out, _, event = buffer.combine(received * (RANK + 1), handle, async_finish=True)
    if not keeps_event:
        del event
    spoilers = [torch.full_like(received, 99) for _ in range(8)]
    torch.cuda.current_stream().wait_stream(buffer.get_comm_stream())
    assert_same(out, summed(batch).bfloat16())
    del spoilers
