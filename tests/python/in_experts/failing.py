"""Three ranks fail in one way after another, and print what they are told. At last one is killed.

Usage: RANK=<0 to 2> WORLD_SIZE=3 TEST_STORE=<file> python -m in_experts.failing
"""

import os
import signal
import time

import anyshmem
import torch
import torch.distributed as dist

from .ranks import DEVICE, RANK, SIZE, assert_same, decode, dispatch, inputs_of, make_buffer
from .reference import NODES, draw_batch, layer_output

SHAPE = {"hidden": 128, "local": 2, "top_k": 3, "tokens": 4, "most_tokens": 4}
BATCH, VICTIM = draw_batch(0, SIZE, **SHAPE), 1


def with_a_wrong_expert():
    x, topk_idx, weights = inputs_of(BATCH, RANK)
    if RANK == 1:
        topk_idx[2, 1] = 77
    return x, topk_idx, weights


def expert_in_decode(buffer):
    decode(buffer, BATCH, with_a_wrong_expert())


def expert_in_prefill(buffer):
    dispatch(buffer, *with_a_wrong_expert(), BATCH.experts)


def hidden(buffer):
    decode(buffer, draw_batch(0, SIZE, **SHAPE | {"hidden": 256 if RANK == 1 else 128}))


def handle(buffer):
    calls = [dispatch(buffer, *inputs_of(BATCH, RANK), BATCH.experts) for _ in range(2)]
    received, _, _, _, stale, _ = calls[RANK == 1]
    buffer.combine(received, stale)


def decode_through_a_kill():
    """The victim dies between a dispatch and its combine. The mask's own patience is far longer.

    It shares a node with rank 0, and rank 2 has another. With masks, each rank rounds its own part.
    """
    os.environ["ANYSHMEM_P2P"] = "0-1"
    NODES[:] = [[0], [1], [2]] if RANK == 2 else [[0, 1], [2]]
    buffer = make_buffer(dist.group.WORLD, enable_shrink=True, mask_after=1000)
    mask = torch.empty(SIZE, dtype=torch.int32, device=DEVICE)
    for step in range(6):
        batch, started = draw_batch(step, SIZE, **SHAPE), time.monotonic()
        if step == 2 and RANK == VICTIM:
            buffer.low_latency_dispatch(
                *inputs_of(batch, RANK)[:2], 4, batch.experts, use_fp8=False
            )
            anyshmem.synchronize()
            os.kill(os.getpid(), signal.SIGKILL)
        assert_same(decode(buffer, batch), layer_output(batch, RANK, VICTIM if step >= 2 else -1))
        buffer.low_latency_query_mask_buffer(mask)
        print(f"step {step}: {mask.tolist()} in {time.monotonic() - started:.1f} s", flush=True)
    buffer.destroy()


os.dup2(1, 2)  # What the library says is checked too.
store = dist.FileStore(os.environ["TEST_STORE"])
dist.init_process_group("gloo", store=store, rank=RANK, world_size=SIZE)
for case in (expert_in_decode, expert_in_prefill, hidden, handle):
    buffer = make_buffer(dist.group.WORLD)
    try:
        case(buffer)
        anyshmem.barrier()  # A rank that has not needed the culprit's tokens waits for it here.
        anyshmem.synchronize()
    except anyshmem.Error as error:
        print(f"{case.__name__}: {error}".replace("\n", " "), flush=True)
    buffer.destroy()
decode_through_a_kill()
