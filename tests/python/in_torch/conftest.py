"""Every rank runs the tests of this folder, in step: torchrun --nproc-per-node 3 -m pytest -x"""

from collections.abc import Iterator
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

from .ranks import DEVICE, RANK


@pytest.fixture(scope="session", autouse=True)
def job(request: pytest.FixtureRequest) -> Iterator[None]:
    dist.init_process_group("anyshmem", timeout=timedelta(seconds=60))
    yield
    # After a failure the other ranks are somewhere else, and learn of it when this one exits.
    if not request.session.testsfailed:
        dist.destroy_process_group()


@pytest.fixture(scope="session")
def gloo(job: None) -> dist.ProcessGroup:
    return dist.new_group(backend="gloo", timeout=timedelta(seconds=60))


@pytest.fixture(autouse=True)
def seeded() -> Iterator[None]:
    torch.manual_seed(RANK)
    yield
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()  # A kernel's fault then fails the test that launched it.
