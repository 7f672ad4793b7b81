"""Where this rank is, and the steps and checks that several tests share."""

import os

import anyshmem
import pytest
import torch
from anyshmem.deep_ep import Buffer

from . import reference

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
DEVICE = torch.device("cpu")
if anyshmem.DEVICE != "cpu":
    DEVICE = torch.device("cuda", RANK % torch.cuda.device_count())
    torch.cuda.set_device(DEVICE)
torch.set_num_threads(1)

needs_gpu = pytest.mark.skipif(DEVICE.type == "cpu", reason="needs a GPU")

MOST = {"num_max_dispatch_tokens_per_rank": 8, "hidden": 640}


def make_buffer(group, **options):
    """Low-latency mode has room for the batches that draw_batch chooses by itself."""
    ranks = group.size()
    quick = Buffer.get_low_latency_rdma_size_hint(**MOST, num_ranks=ranks, num_experts=5 * ranks)
    return Buffer(group, 1 << 19, quick, low_latency_mode=True, explicitly_destroy=True, **options)


def assert_same(ours, expected):
    assert ours.dtype == expected.dtype
    # assert_close says where they differ, but its first use takes a second.
    if not torch.equal(ours.cpu(), expected.cpu()):
        torch.testing.assert_close(ours.cpu(), expected.cpu(), rtol=0, atol=0)


def inputs_of(batch, rank):
    return [part[rank].to(DEVICE, copy=True) for part in (batch.x, batch.topk_idx, batch.weights)]


def run_experts(received, rank):
    """The experts of low-latency mode."""
    experts = torch.arange(len(received), device=DEVICE) + rank * len(received)
    return received * reference.gain_of(experts)[:, None, None]


def decode(buffer, batch, inputs=None):
    """A layer in low-latency mode."""
    x, topk_idx, weights = inputs or inputs_of(batch, buffer.rank)
    received, _, handle, _, _ = buffer.low_latency_dispatch(
        x, topk_idx, batch.most_tokens, batch.experts, use_fp8=False
    )
    outputs = run_experts(received, buffer.rank)
    return buffer.low_latency_combine(outputs, topk_idx, weights, handle)[0]


def dispatch(buffer, x, topk_idx, weights, experts, **options):
    per_rank, per_node, per_expert, in_rank, _ = buffer.get_dispatch_layout(topk_idx, experts)
    return buffer.dispatch(
        x, None, per_rank, per_node, in_rank, per_expert, topk_idx, weights, **options
    )
