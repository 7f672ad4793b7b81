"""PyTorch's ways of training in parallel give what one process gives with the whole batch."""

import copy
from typing import Any

import pytest
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

from .ranks import DEVICE, RANK, SIZE


def train(model: Any, batches: Tensor) -> list[Tensor]:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=False)
    for batch in batches:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    whole = [p.full_tensor() if isinstance(p, DTensor) else p for p in model.parameters()]
    return [parameter.detach() for parameter in whole]


@pytest.fixture
def problem() -> tuple[Any, Tensor, list[Tensor]]:
    """A model, three batches with a part for each rank, and the parameters after them."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(10, 4 * SIZE), nn.Tanh(), nn.Linear(4 * SIZE, 7)).to(DEVICE)
    batches = torch.randn(3, SIZE, 4, 10).to(DEVICE)
    return model, batches, train(copy.deepcopy(model), batches)


@pytest.mark.parametrize("find_unused", [False, True])
def test_ddp(problem: Any, find_unused: bool) -> None:
    model, batches, expected = problem
    model[0].bias.data += RANK  # DDP starts from the parameters of rank 0.
    parallel = nn.parallel.DistributedDataParallel(model, find_unused_parameters=find_unused)
    torch.testing.assert_close(train(parallel, batches[:, RANK]), expected)


def test_fsdp2(problem: Any) -> None:
    model, batches, expected = problem
    mesh = init_device_mesh(DEVICE.type, (SIZE,))
    for module in (model[0], model[2], model):
        fully_shard(module, mesh=mesh)
    torch.testing.assert_close(train(model, batches[:, RANK]), expected)


def test_tensor_parallelism_on_an_axis_of_a_mesh(problem: Any) -> None:
    model, batches, expected = problem
    mesh = init_device_mesh(DEVICE.type, (1, SIZE), mesh_dim_names=("data", "tensor"))
    assert dist.get_backend(mesh.get_group("tensor")) == "anyshmem"
    parallelize_module(model, mesh["tensor"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
    torch.testing.assert_close(train(model, batches), expected)
