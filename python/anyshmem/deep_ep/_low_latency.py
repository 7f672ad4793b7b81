"""Low-latency mode: shapes are fixed, and the host never waits."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _core
from ._checks import RUN, Checks, address_of
from ._config import low_latency_bytes
from ._lanes import Order, Task, Tensors
from ._members import Members, Route
from .utils import EventOverlap

# These are the codes of anyshmem/experts.h.
_BY_EXPERT = 0
_KEEP_BF16, _TO_FP8, _TO_FP8_POW2, _TO_FP8_UE8M0 = 0, 2, 3, 4

Hook = Callable[[], None]


class Handle(tuple[Tensor, Tensor, int, int, int]):
    """Each row's token, each source's rows, and the most tokens, hidden size and experts."""

    route: Route


def _format_of(checks: Checks, use_fp8: bool, round_scale: bool, use_ue8m0: bool) -> int:
    if not use_fp8:
        return _KEEP_BF16
    if use_ue8m0 and not round_scale:
        raise checks.refusal("use_ue8m0 needs round_scale")
    return _TO_FP8_UE8M0 if use_ue8m0 else _TO_FP8_POW2 if round_scale else _TO_FP8


class LowLatency:
    def __init__(self, members: Members, exchange: _core._Exchange, size: int) -> None:
        self._members, self.exchange, self._size = members, exchange, size
        self._turn = 0
        self._combine_buffers: dict[tuple[int, ...], Tensor] = {}

    def shape(self, checks: Checks, most: Any, hidden: int, experts: Any) -> tuple[int, int]:
        """Gives the most tokens of a rank, and the experts."""
        most = checks.number("num_max_dispatch_tokens_per_rank", most, 1)
        checks.hidden("x", hidden, RUN)
        needed = low_latency_bytes(most, hidden, self._members.ranks)
        if needed > self._size:
            raise checks.refusal(
                f"{most} tokens of {hidden} need num_rdma_bytes={needed}, but it is {self._size}"
            )
        return most, checks.experts("num_experts", experts)

    def _run(
        self, checks: Checks, task: Task[Any], async_finish: bool, hooks: bool, inputs: Tensors
    ) -> tuple[Any, EventOverlap, Hook | None]:
        """The task gives the pending call, all that its receiving half uses, and a result."""
        if async_finish and hooks:
            raise checks.refusal("async_finish and return_recv_hook exclude each other")
        members, exchange = self._members, self.exchange
        order = Order(async_finish=async_finish)
        (pending, held, result), event = members.lane.submit(task, order, inputs)
        self._turn ^= 1

        def hook() -> None:
            members.checks("the receiving hook")
            exchange.receive(members.lane.current(), pending)
            held.clear()

        return result, event, hook if hooks else None

    def dispatch(
        self,
        checks: Checks,
        x: Tensor,
        topk_idx: Tensor,
        most: int,
        experts: int,
        totals: Tensor | None,
        waits: Tensor | None,
        fp8: tuple[bool, bool, bool],
        async_finish: bool,
        hooks: bool,
    ) -> tuple[Any, Tensor, Handle, EventOverlap, Hook | None]:
        members = self._members
        tokens, hidden = checks.tensor("x", x, torch.bfloat16, None, None)
        most, experts = self.shape(checks, most, hidden, experts)
        if tokens > most:
            cause = f"x has {tokens} tokens, but num_max_dispatch_tokens_per_rank is {most}"
            raise checks.refusal(cause)
        _, top_k = checks.choices(topk_idx, tokens)
        local, rows, form = experts // members.ranks, members.ranks * most, _format_of(checks, *fp8)
        checks.optional("cumulative_local_expert_recv_stats", totals, torch.int32, local)
        checks.optional("dispatch_wait_recv_cost_stats", waits, torch.int64, members.ranks)

        def task(stream: int) -> tuple[Any, Tensors]:
            scales, words = (
                None,
                -(-hidden // (4 * RUN)) if form == _TO_FP8_UE8M0 else hidden // RUN,
            )
            if form == _KEEP_BF16:
                values = members.empty(torch.bfloat16, local, rows, hidden)
            else:
                values = members.empty(torch.float8_e4m3fn, local, rows, hidden)
                dtype = torch.int32 if form == _TO_FP8_UE8M0 else torch.float32
                scales = members.empty(dtype, local, words, rows).transpose(1, 2)
            counts = members.empty(torch.int32, local)
            sources = members.empty(torch.int32, local, rows)
            ranges = members.empty(torch.int64, local, members.ranks)
            handle = Handle((sources, ranges, most, hidden, experts))
            routing = _core._Routing(_BY_EXPERT, experts, top_k, tokens, most)
            handle.route = members.route(self.exchange, routing)
            pending = self.exchange.dispatch(
                stream,
                routing,
                form,
                hidden,
                x.data_ptr(),
                local * rows,
                values.data_ptr(),
                choices=topk_idx.data_ptr(),
                expert_rows=rows,
                out_scales=(address_of(scales), 1, rows, words * rows),
                out_counts=counts.data_ptr(),
                total_counts=address_of(totals),
                out_ranges=ranges.data_ptr(),
                out_tokens=sources.data_ptr(),
                waited_ns=address_of(waits),
                only_sends=bool(hooks),
            )
            made = [values, scales, counts, sources, ranges, handle.route.memory]
            result = values if scales is None else (values, scales), counts, handle
            return (pending, [*made, totals, waits], result), made

        inputs = x, topk_idx, totals, waits
        (received, counts, handle), event, hook = self._run(
            checks, task, async_finish, hooks, inputs
        )
        return received, counts, handle, event, hook

    def _rows_of(self, checks: Checks, handle: Any) -> tuple[int, int, int]:
        if not isinstance(handle, Handle):
            cause = f"handle is a {type(handle).__name__} that no low_latency_dispatch returned"
            raise checks.refusal(cause, TypeError)
        if handle.route.exchange is not self.exchange:
            raise checks.refusal("handle is stale: it is from another buffer")
        local, rows = handle[0].shape
        return local, rows, handle[3]

    def combine_buffer(self, checks: Checks, handle: Any, must_exist: bool) -> Tensor:
        """Calls take turns between two, so that experts can fill one while the other is sent."""
        key = self._turn, *self._rows_of(checks, handle)
        if key not in self._combine_buffers:
            if must_exist:
                raise checks.refusal("zero_copy needs get_next_low_latency_combine_buffer first")
            self._combine_buffers[key] = self._members.empty(torch.bfloat16, *key[1:])
        return self._combine_buffers[key]

    def combine(
        self,
        checks: Checks,
        x: Tensor,
        topk_idx: Tensor,
        weights: Tensor,
        handle: Any,
        out: Tensor | None,
        waits: Tensor | None,
        async_finish: bool,
        hooks: bool,
    ) -> tuple[Tensor, EventOverlap, Hook | None]:
        local, rows, hidden = self._rows_of(checks, handle)
        _, routing, memory = handle.route
        checks.tensor("x", x, torch.bfloat16, local, rows, hidden)
        checks.tensor("topk_idx", topk_idx, torch.int64, routing.tokens, routing.top_k)
        checks.tensor("topk_weights", weights, torch.float32, routing.tokens, routing.top_k)
        checks.optional("out", out, torch.bfloat16, routing.tokens, hidden)
        checks.optional("combine_wait_recv_cost_stats", waits, torch.int64, self._members.ranks)

        def task(stream: int) -> tuple[Any, Tensors]:
            sums = (
                self._members.empty(torch.bfloat16, routing.tokens, hidden) if out is None else out
            )
            pending = self.exchange.combine(
                stream,
                routing,
                hidden,
                x.data_ptr(),
                local * rows,
                sums.data_ptr(),
                choices=topk_idx.data_ptr(),
                weights=weights.data_ptr(),
                waited_ns=address_of(waits),
                only_sends=bool(hooks),
            )
            return (pending, [sums, topk_idx, weights, memory, waits], sums), [sums]

        return self._run(checks, task, async_finish, hooks, (x, topk_idx, weights, memory, waits))
