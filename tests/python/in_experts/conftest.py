"""Every rank runs the tests of this folder, in step. They need four ranks."""

import os
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

from . import reference
from .ranks import DEVICE, RANK, SIZE, make_buffer

# The first buffer starts a job, which reads the settings, and the last one ends it.
PATHS = {
    "direct": {},
    "proxied": {"ANYSHMEM_P2P": "off"},
    "mixed": {"ANYSHMEM_P2P": "0-1,2-3"},
    "uneven_chaos": {"ANYSHMEM_P2P": "0+2+3", "ANYSHMEM_CHAOS": "7"},
}
NODES = {
    "proxied": [[0], [1], [2], [3]],
    "mixed": [[0, 1], [2, 3]],
    "uneven_chaos": [[0, 2, 3], [1]],
}


@pytest.fixture(scope="session", autouse=True)
def world():
    store, timeout = dist.FileStore(os.environ["TEST_STORE"]), timedelta(seconds=60)
    dist.init_process_group("gloo", store=store, rank=RANK, world_size=SIZE, timeout=timeout)
    return dist.group.WORLD


def buffer_with(settings, request, world):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        buffer = make_buffer(world)
    yield buffer
    # After a failure the other ranks are somewhere else, and learn of it when this one exits.
    if not request.session.testsfailed:
        buffer.destroy()


@pytest.fixture(scope="module", params=PATHS)
def buffer(request, world):
    reference.NODES[:] = NODES.get(request.param, [])
    yield from buffer_with(PATHS[request.param], request, world)
    reference.NODES.clear()


@pytest.fixture(scope="module")
def direct_buffer(request, world):
    yield from buffer_with({}, request, world)


@pytest.fixture(autouse=True)
def finished():
    yield
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()  # A kernel's fault then fails the test that launched it.
