"""Bad input raises before anything is sent, so the buffer goes on working."""

import re

import anyshmem
import pytest
import torch
from anyshmem.deep_ep import Buffer

from .ranks import RANK, SIZE, assert_same, decode, dispatch, inputs_of, make_buffer
from .reference import draw_batch, layer_output

BATCH = draw_batch(0, SIZE, hidden=128, local=2, top_k=2, tokens=3, most_tokens=4)
X, CHOSEN, WEIGHTS = inputs_of(BATCH, RANK)
EXPERTS = BATCH.experts


def refuses(kind, call, cause):
    return pytest.raises(kind, match=f"^rank {RANK}: {call}: .*{re.escape(cause)}")


@pytest.mark.parametrize(
    ("change", "kind", "cause"),
    [
        ({"x": X.half()}, TypeError, "x has torch.float16, but must have torch.bfloat16"),
        ({"x": X[:, :64].clone()}, ValueError, "rows of 64, but needs a multiple of 128"),
        ({"x": X.repeat(1, 2)[:, :128]}, ValueError, "strides (256, 1), but must be contiguous"),
        ({"x": X.to("meta")}, ValueError, "x is on meta"),
        ({"x": X.repeat(1, 64)}, ValueError, "4 tokens of 8192 need num_rdma_bytes="),
        ({"topk_idx": CHOSEN.int()}, TypeError, "topk_idx has torch.int32"),
        ({"topk_idx": CHOSEN[:2]}, ValueError, "the shape [2, 2], but must have [3, any]"),
        ({"topk_idx": CHOSEN[:, :1].repeat(1, 17)}, ValueError, "is 17, but must be at most 16"),
        ({"num_max_dispatch_tokens_per_rank": 2}, ValueError, "x has 3 tokens, but num_max_"),
        ({"num_experts": 9}, ValueError, "num_experts is 9, which 4 ranks cannot share"),
        ({"num_experts": 8.0}, TypeError, "num_experts is 8.0, but must be a whole number"),
        ({"use_ue8m0": True}, ValueError, "use_ue8m0 needs round_scale"),
        ({"async_finish": True, "return_recv_hook": True}, ValueError, "exclude each other"),
    ],
)
def test_low_latency_dispatch(direct_buffer, change, kind, cause):
    good = {"x": X, "topk_idx": CHOSEN, "num_max_dispatch_tokens_per_rank": 4, "num_experts": 8}
    with refuses(kind, "low_latency_dispatch", cause):
        direct_buffer.low_latency_dispatch(**good | change)


def test_normal_mode(direct_buffer):
    with refuses(TypeError, "dispatch", "num_tokens_per_rank is NoneType"):
        direct_buffer.dispatch(X)
    with refuses(TypeError, "dispatch", "topk_weights has torch.bfloat16"):
        dispatch(direct_buffer, X, CHOSEN, WEIGHTS.bfloat16(), EXPERTS)
    with refuses(ValueError, "dispatch", "x has 3 tokens, but num_worst_tokens is 2"):
        dispatch(direct_buffer, X, CHOSEN, WEIGHTS, EXPERTS, num_worst_tokens=2)
    received, _, _, _, handle, _ = dispatch(direct_buffer, X, CHOSEN, WEIGHTS, EXPERTS)
    with refuses(ValueError, "dispatch", "the shape [2, 128], but must have [3, any]"):
        direct_buffer.dispatch(X[:2], handle)
    with refuses(ValueError, "combine", f"but must have [{len(received)}, any]"):
        direct_buffer.combine(torch.cat([received, X]), handle)
    with refuses(TypeError, "combine", "previous_event is 1"):
        direct_buffer.combine(received, handle, previous_event=1)
    with refuses(TypeError, "low_latency_combine", "that no low_latency_dispatch returned"):
        direct_buffer.low_latency_combine(received, CHOSEN, WEIGHTS, handle)


def test_a_handle_and_a_buffer_go_stale(direct_buffer, world):
    other = make_buffer(world)
    received, _, _, _, handle, _ = dispatch(other, X, CHOSEN, WEIGHTS, EXPERTS)
    rows, _, quick_handle, _, _ = other.low_latency_dispatch(X, CHOSEN, 4, EXPERTS, use_fp8=False)
    other.destroy()
    with refuses(ValueError, "combine", "the buffer has been destroyed"):
        other.combine(received, handle)
    with refuses(ValueError, "combine", "handle is stale"):
        direct_buffer.combine(received, handle)
    with refuses(ValueError, "low_latency_combine", "handle is stale"):
        direct_buffer.low_latency_combine(rows, CHOSEN, WEIGHTS, quick_handle)


def test_hooks_are_called_once_and_before_a_third_call(direct_buffer):
    def send():
        return direct_buffer.low_latency_dispatch(X, CHOSEN, 4, EXPERTS, return_recv_hook=True)[4]

    hooks = send(), send()
    with pytest.raises(anyshmem.Error, match=f"PE {RANK}: low_latency_dispatch"):
        send()
    for hook in hooks:
        hook()
    with pytest.raises(anyshmem.Error, match=f"PE {RANK}: the receiving hook"):
        hooks[0]()


def test_ranks_that_ask_for_different_buffers_all_raise(world):
    with refuses(ValueError, "Buffer", "num_nvl_bytes is"):
        Buffer(world, 1024 * (1 + (RANK == 2)))


def test_the_buffer_works_after_all_that(direct_buffer):
    assert_same(decode(direct_buffer, BATCH), layer_output(BATCH, RANK))
