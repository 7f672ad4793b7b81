"""The library's own calls as operators, which torch.compile can trace.

A collective returns a new tensor, and runs on the current stream in its group's order. Each has a
function that only makes that tensor, which is all that tracing needs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _core
from ._torch_group import Group
from ._torch_group_base import live_groups
from ._torch_tensors import NUMBERS

# The operators stay registered for as long as this lives.
_library = torch.library.Library("anyshmem", "DEF")


def _group(call: str, name: str | None) -> Group:
    group = dist.group.WORLD if name is None else live_groups.get(name)
    if not isinstance(group, Group):
        which = "the default group" if name is None else f"group {name!r}"
        raise ValueError(f"anyshmem::{call}: {which} is no process group of the anyshmem backend")
    return group


def _same(source: Tensor, *_: object) -> Tensor:
    return source.new_empty(source.shape)


def _gathered(source: Tensor, group: str | None = None) -> Tensor:
    rows, *rest = source.shape or [1]
    return source.new_empty([rows * _group("fcollect", group).size(), *rest])


def _scattered(source: Tensor, op: str = "sum", group: str | None = None) -> Tensor:
    members = _group("reduce_scatter", group)
    members.checks.splits("reduce_scatter", source, [])
    return source.new_empty([source.shape[0] // members.size(), *source.shape[1:]])


def _rows(source: Tensor, rows: Tensor, capacity: int, *_: object) -> tuple[Tensor, Tensor]:
    return source.new_empty([capacity, *source.shape[1:]]), rows.new_empty(rows.shape)


def _exchange(call: str, group: str | None, dest: Tensor, source: Tensor, *more: object) -> Tensor:
    members = _group(call, group)
    members.checks.reachable(call, source)
    if call.startswith("reduce") and source.dtype not in NUMBERS:
        raise members.checks.refusal(call, f"it is not defined for {source.dtype}", TypeError)
    task = partial(members.collectives.exchange, getattr(_core, call), dest, source, *more)
    members.run(lambda stream: task(stream=stream))
    return dest


def reduce(source: Tensor, op: str = "sum", group: str | None = None) -> Tensor:
    return _exchange("reduce", group, _same(source), source, op)


def reduce_scatter(source: Tensor, op: str = "sum", group: str | None = None) -> Tensor:
    return _exchange("reduce_scatter", group, _scattered(source, op, group), source, op)


def fcollect(source: Tensor, group: str | None = None) -> Tensor:
    return _exchange("fcollect", group, _gathered(source, group), source)


def alltoall(source: Tensor, group: str | None = None) -> Tensor:
    return _exchange("alltoall", group, _same(source), source)


def broadcast(source: Tensor, root: int, group: str | None = None) -> Tensor:
    return _exchange("broadcast", group, _same(source), source, root)


def _on_team(call: str, group: str | None, *arguments: object) -> None:
    members = _group(call, group)
    task = partial(getattr(_core, call), *arguments, team=members.team)
    members.run(lambda stream: task(stream=stream))


def _dense(tensor: Tensor) -> Tensor:
    return (tensor.detach() if tensor.requires_grad else tensor).contiguous()


def alltoall_rows(
    source: Tensor, rows: Tensor, capacity: int, group: str | None = None
) -> tuple[Tensor, Tensor]:
    dest, dest_rows = _rows(source, rows, capacity)
    _on_team("alltoall_rows", group, dest, dest_rows, _dense(source), _dense(rows))
    return dest, dest_rows


def reduce_rms_norm(
    source: Tensor, residual: Tensor, weight: Tensor, epsilon: float, group: str | None = None
) -> Tensor:
    dest = _same(source)
    _on_team("reduce_rms_norm", group, dest, _dense(source), residual, _dense(weight), epsilon)
    return dest


def barrier(guarded: list[Tensor], group: str | None = None) -> None:
    _on_team("barrier", group)


def put_signal(
    dest: Tensor, source: Tensor, signal: Tensor, value: int, pe: int, op: str = "set"
) -> None:
    _core.put_signal(dest, _dense(source), signal, value, pe, op=op)  # type: ignore[arg-type]


def signal(signal: Tensor, value: int, pe: int, op: str = "set") -> None:
    _core.signal(signal, value, pe, op=op)  # type: ignore[arg-type]


def signal_wait(signal: Tensor, cmp: str, value: int, guarded: list[Tensor]) -> None:
    _core.signal_wait(signal, cmp, value)  # type: ignore[arg-type]


def put(dest: Tensor, source: Tensor, pe: int) -> None:
    _core.put(dest, _dense(source), pe)


def get(dest: Tensor, source: Tensor, pe: int) -> None:
    _core.get(dest, source, pe)


def fence(guarded: list[Tensor]) -> None:
    _core.fence()


def quiet(guarded: list[Tensor]) -> None:
    _core.quiet()


def _nothing(*_: object) -> None:
    """An operator that only changes its arguments has no result to make."""


def _define(function: Callable[..., Any], result: Callable[..., Any], *changed: str) -> None:
    name = function.__name__
    _library.define(name + torch.library.infer_schema(function, mutates_args=changed))
    _library.impl(name, function, "CompositeExplicitAutograd")
    torch.library.register_fake(f"anyshmem::{name}", result, lib=_library)


def register() -> None:
    _define(reduce, _same)
    _define(reduce_scatter, _scattered)
    _define(fcollect, _gathered)
    _define(alltoall, _same)
    _define(broadcast, _same)
    _define(alltoall_rows, _rows)
    _define(reduce_rms_norm, _same, "residual")
    # The compiler orders calls only by their tensors, so these claim to change the `guarded` ones.
    _define(barrier, _nothing, "guarded")
    _define(fence, _nothing, "guarded")
    _define(quiet, _nothing, "guarded")
    _define(signal_wait, _nothing, "signal", "guarded")
    _define(put, _nothing, "dest")
    _define(get, _nothing, "dest")
    _define(put_signal, _nothing, "dest", "signal")
    _define(signal, _nothing, "signal")
