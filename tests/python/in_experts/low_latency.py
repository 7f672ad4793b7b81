"""Low-latency mode gives what one process works out."""

import pytest
import torch

from . import reference
from .ranks import DEVICE, RANK, SIZE, assert_same, decode, inputs_of, needs_gpu, run_experts
from .reference import draw_batch, layer_output


def check_rows(batch, counts, handle, *pairs):
    """Each pair has what this rank received, and what each rank sent. Sources come in order."""
    tokens, ranges, *sizes = (each.cpu() if torch.is_tensor(each) else each for each in handle[:5])
    assert sizes == [batch.most_tokens, batch.hidden, batch.experts]
    assert (counts.dtype, tokens.dtype, ranges.dtype) == (torch.int32, torch.int32, torch.int64)
    assert tokens.shape == (batch.local, SIZE * batch.most_tokens)
    for expert, count in enumerate(counts.tolist()):
        chosen = [batch.choosers(source, RANK * batch.local + expert) for source in range(SIZE)]
        lengths = torch.tensor(list(map(len, chosen)))
        assert count == lengths.sum()
        assert_same(ranges[expert] & 0xFFFFFFFF, lengths)
        assert_same((ranges[expert] >> 32)[lengths > 0], (lengths.cumsum(0) - lengths)[lengths > 0])
        assert_same(tokens[expert, :count], torch.cat(chosen).int())
        for received, sent in pairs:
            assert received.shape[:2] == tokens.shape
            expected = torch.cat([rows[ours] for rows, ours in zip(sent, chosen, strict=True)])
            assert_same(received[expert, :count], expected)


@pytest.mark.parametrize("seed", range(6))
def test_tokens_reach_their_experts_and_come_home(buffer, seed):
    batch = draw_batch(seed, SIZE, **({"local": 5, "top_k": 16} if seed == 0 else {}))
    x, topk_idx, weights = inputs_of(batch, RANK)
    totals = torch.ones(batch.local, dtype=torch.int32, device=DEVICE)
    received, counts, handle, event, hook = buffer.low_latency_dispatch(
        x, topk_idx, batch.most_tokens, batch.experts, totals, use_fp8=False
    )
    assert event.event is None and hook is None and received.is_contiguous()
    check_rows(batch, counts, handle, (received, batch.x))
    assert_same(totals, counts + 1)
    out, _, _ = buffer.low_latency_combine(run_experts(received, RANK), topk_idx, weights, handle)
    assert_same(out, layer_output(batch, RANK))


@pytest.mark.parametrize(
    ("round_scale", "use_ue8m0", "hidden"),
    [(False, False, 384), (True, False, 128), (True, True, 512), (True, True, 640)],
)
def test_fp8_has_each_layout_of_scales(buffer, round_scale, use_ue8m0, hidden):
    batch = draw_batch(hidden, SIZE, hidden=hidden, tokens=3, most_tokens=4)
    torch.manual_seed(hidden)
    sizes = torch.tensor([[1e-7], [1], [3e4]])
    batch.x = [(torch.randn(x.shape) * sizes).bfloat16() for x in batch.x]
    x, topk_idx, _ = inputs_of(batch, RANK)
    (values, scales), counts, handle, _, _ = buffer.low_latency_dispatch(
        x, topk_idx, 4, batch.experts, round_scale=round_scale, use_ue8m0=use_ue8m0
    )
    sent, sent_scales = zip(*(reference.quantize(x, round_scale) for x in batch.x), strict=True)
    if use_ue8m0:
        sent_scales = list(map(reference.pack_exponents, sent_scales))
    assert values.dtype == torch.float8_e4m3fn and scales.transpose(1, 2).is_contiguous()
    check_rows(batch, counts, handle, (values.view(torch.uint8), sent), (scales, sent_scales))


@pytest.mark.parametrize("way", ["return_recv_hook", "async_finish"])
def test_two_micro_batches_are_in_flight(buffer, way):
    """The calls alternate as in a server: each is finished only after the next has begun."""

    def micro_batch(seeds):
        for seed in seeds:
            batch = draw_batch(seed, SIZE, hidden=128, local=2, most_tokens=4)
            x, topk_idx, weights = inputs_of(batch, RANK)
            received, _, handle, event, hook = buffer.low_latency_dispatch(
                x, topk_idx, 4, batch.experts, use_fp8=False, **{way: True}
            )
            yield
            hook() if hook else event.current_stream_wait()
            out = torch.full_like(x, torch.nan)
            returned, event, hook = buffer.low_latency_combine(
                run_experts(received, RANK), topk_idx, weights, handle, out=out, **{way: True}
            )
            yield
            hook() if hook else event.current_stream_wait()
            assert returned is out
            results.append((out, layer_output(batch, RANK)))
        yield

    results = []
    for _ in zip(micro_batch([10, 11]), micro_batch([12, 13]), strict=True):
        pass
    assert len(results) == 4
    for out, expected in results:
        assert_same(out, expected)


def test_experts_may_write_into_the_combine_buffer(buffer):
    batch = draw_batch(20, SIZE, tokens=4, most_tokens=4)
    x, topk_idx, weights = inputs_of(batch, RANK)
    received, _, handle, _, _ = buffer.low_latency_dispatch(
        x, topk_idx, 4, batch.experts, use_fp8=False
    )
    buffer.get_next_low_latency_combine_buffer(handle).copy_(run_experts(received, RANK))
    out, _, _ = buffer.low_latency_combine(received, topk_idx, weights, handle, zero_copy=True)
    assert_same(out, layer_output(batch, RANK))


def test_sums_that_round_have_the_same_bits_each_time(buffer):
    batch = draw_batch(21, SIZE, hidden=128, local=2, top_k=8, tokens=7, most_tokens=7)
    torch.manual_seed(21)
    batch.weights = [torch.randn(weights.shape) for weights in batch.weights]
    first = decode(buffer, batch)
    assert torch.allclose(first.cpu(), layer_output(batch, RANK), rtol=2**-7, atol=1e-4)
    for _ in range(2):
        assert_same(decode(buffer, batch), first)


@needs_gpu
def test_a_graph_replays_with_new_tokens(buffer):
    """It has an odd number of calls, and other calls come between its replays."""
    shape = {"hidden": 512, "local": 2, "top_k": 3, "tokens": 7, "most_tokens": 7}
    batch = draw_batch(30, SIZE, **shape)
    inputs = inputs_of(batch, RANK)
    decode(buffer, batch, inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = decode(buffer, batch, inputs)
        _, counts, handle, event, _ = buffer.low_latency_dispatch(
            *inputs[:2], 7, batch.experts, async_finish=True
        )
        event.current_stream_wait()
    for seed in range(31, 35):
        batch = draw_batch(seed, SIZE, **shape)
        for tensor, values in zip(inputs, inputs_of(batch, RANK), strict=True):
            tensor.copy_(values)
        graph.replay()
        assert_same(out, layer_output(batch, RANK))
        check_rows(batch, counts, handle)
        if seed % 2:
            assert_same(decode(buffer, batch), out)
