"""A buffer serves any group, beside the library's other users."""

import anyshmem
import anyshmem.torch
import pytest
import torch
import torch.distributed as dist
from anyshmem.deep_ep import Buffer, _config

from .ranks import DEVICE, RANK, SIZE, assert_same, decode, dispatch, inputs_of, make_buffer
from .reference import draw_batch, layer_output


def check_both_modes(buffer):
    batch = draw_batch(1, buffer.group_size, tokens=4, most_tokens=4)
    assert_same(decode(buffer, batch), layer_output(batch, buffer.rank))
    received = dispatch(buffer, *inputs_of(batch, buffer.rank), batch.experts)[0]
    assert_same(received, batch.received(batch.x, buffer.rank))


@pytest.mark.parametrize("in_a_job", [False, True])
@pytest.mark.parametrize("ranks", [[2], [0, 1, 3]])
def test_the_other_ranks_never_call(world, ranks, in_a_job):
    group = dist.new_group(ranks)
    if in_a_job:
        anyshmem.init(group=world)
    if RANK in ranks:
        buffer = make_buffer(group)
        assert (buffer.rank, buffer.group_size) == (ranks.index(RANK), len(ranks))
        check_both_modes(buffer)
        buffer.destroy()
    dist.barrier()
    assert anyshmem.is_initialized() == in_a_job
    if in_a_job:
        anyshmem.finalize()


@pytest.mark.parametrize("movement", ["push", "pull"])
def test_buffers_and_the_backend_share_a_job(world, movement):
    whole = make_buffer(world, movement=movement)
    assert whole.describe()["movement"] == movement
    backend = dist.new_group(backend="anyshmem")
    halves = [dist.new_group([first, first + 2], backend="anyshmem") for first in (0, 1)]
    half = make_buffer(halves[RANK % 2], movement=movement)
    for buffer in whole, half, whole:
        check_both_modes(buffer)
        total = torch.ones(1, device=DEVICE)
        dist.all_reduce(total, group=backend)
        assert total.item() == SIZE
    whole.destroy()
    check_both_modes(half)
    half.destroy()
    dist.destroy_process_group(halves[RANK % 2])
    dist.destroy_process_group(backend)
    assert not anyshmem.is_initialized()


@pytest.mark.parametrize("mapped", ["auto", "0-1,2-3"])
def test_a_buffer_takes_what_it_is_given_until_it_is_dropped(world, monkeypatch, mapped):
    monkeypatch.setenv("ANYSHMEM_P2P", mapped)
    size = Buffer.get_dispatch_config(SIZE).get_nvl_buffer_size_hint(14336, SIZE)
    buffer = Buffer(world, size)
    assert size / 2 < buffer.describe()["bytes"] < size * 1.1
    assert buffer.get_local_buffer_tensor(torch.int32, offset=64).shape == (size // 4 - 16,)
    del buffer
    assert not anyshmem.is_initialized()


def test_a_token_crosses_the_network_once_for_each_node(world, monkeypatch):
    monkeypatch.setenv("ANYSHMEM_P2P", "0-1,2-3")
    buffer = make_buffer(world, counts_traffic=True)
    batch = draw_batch(2, SIZE, hidden=128, local=2, top_k=5, tokens=7, most_tokens=7)
    per_node = batch.in_rank(RANK).view(-1, 2, 2).any(2).sum(0)
    inputs = inputs_of(batch, RANK)
    assert_same(buffer.get_dispatch_layout(inputs[1], batch.experts)[1], per_node.int())
    decode(buffer, batch)
    dispatch(buffer, *inputs, batch.experts)
    assert buffer.traffic()[0, :, 2].sum() == 2 * per_node[1 - RANK // 2] * 2 * 128
    came = batch.in_rank(RANK ^ 2).view(-1, 2, 2).any(2)[:, RANK // 2].sum()
    assert buffer.traffic()[1, :, 2].sum() == came * 2 * 128
    buffer.destroy()


def test_a_masked_rank_is_left_out_until_the_mask_is_cleaned(world):
    buffer = make_buffer(world, enable_shrink=True, mask_after=60)
    batch = draw_batch(3, SIZE, tokens=4, most_tokens=4)
    for other in range(SIZE):
        if (other == 1) != (RANK == 1):
            buffer.low_latency_update_mask_buffer(other, True)
    mask = torch.empty(SIZE, dtype=torch.int32, device=DEVICE)
    buffer.low_latency_query_mask_buffer(mask)
    assert mask.tolist() == ([1, 0, 1, 1] if RANK == 1 else [0, 1, 0, 0])
    out = decode(buffer, batch)
    if RANK != 1:
        assert_same(out, layer_output(batch, RANK, dead=1))
        for _ in range(3):  # Rank 1 falls behind.
            assert_same(decode(buffer, batch), layer_output(batch, RANK, dead=1))
    anyshmem.synchronize()
    dist.barrier()

    # vLLM recovers in this way.
    buffer.get_local_buffer_tensor(dtype=torch.int8, use_rdma_buffer=True).zero_()
    buffer.low_latency_clean_mask_buffer()
    anyshmem.synchronize()
    dist.barrier()
    for seed in 4, 5:
        batch = draw_batch(seed, SIZE, tokens=4, most_tokens=4)
        assert_same(decode(buffer, batch), layer_output(batch, RANK))
    buffer.destroy()


@pytest.mark.parametrize("excess", [1, 3])
def test_vllms_sizes_fit_in_the_room_for_teams(monkeypatch, excess):
    monkeypatch.setattr(_config, "_NORMAL_ROUND_TOKENS", 4096)  # As on a GPU.
    for ranks in 2, 8, 16, 48:

        def bytes_of(sizes, ranks=ranks):
            return sizes.round_tokens * sizes.hidden * _config._normal_factor(ranks) * excess

        quick = Buffer.get_low_latency_rdma_size_hint(256, 7168, ranks, 256)
        assert bytes_of(_config.normal_sizes(1 << 30, ranks, quick, bytes_of)) + quick < 1000 << 20
