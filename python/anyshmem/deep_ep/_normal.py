"""Normal mode: a token goes once to each rank, and the host learns how many rows arrive."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _core
from ._checks import MAX_TOP_K, RUN, Checks, address_of
from ._lanes import Order, Tensors
from ._members import Members, Route
from .utils import EventOverlap

# These are the codes of anyshmem/experts.h.
_BY_RANK = 1
_KEEP_BF16, _KEEP_FP8 = 0, 1

_BYTES = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.uint8, torch.int8
_WORDS = torch.float32, torch.int32


class Handle(NamedTuple):
    route: Route
    rows: int


class Layout(NamedTuple):
    per_rank: Any
    per_expert: Any
    in_rank: Any


class Tokens(NamedTuple):
    values: Tensor
    scales: Tensor | None

    @classmethod
    def checked(cls, checks: Checks, x: Any, count: int | None) -> "Tokens":
        if not isinstance(x, tuple | list) or len(x) != 2:
            checks.hidden("x", checks.tensor("x", x, torch.bfloat16, count, None)[1], 8)
            return cls(x, None)
        count, hidden = checks.tensor("x[0]", x[0], _BYTES, count, None)
        checks.hidden("x[0]", hidden, RUN)
        checks.tensor("x[1]", x[1], _WORDS, count, None, is_dense=False)
        return cls(*x)

    def as_given(self) -> Any:
        return self.values if self.scales is None else tuple(self)


def count_layout(
    members: Members, checks: Checks, topk_idx: Tensor, experts: int, order: Order
) -> tuple[Tensor, Tensor | None, Tensor, Tensor, EventOverlap]:
    tokens, top_k = checks.choices(topk_idx, None)
    experts, exchange = checks.experts("num_experts", experts), members.exchanges[0]
    _, _, nodes = exchange.describe()

    def task(stream: int) -> tuple[Any, Tensors]:
        made = (
            members.empty(torch.int32, experts),
            members.empty(torch.int32, members.ranks),
            members.empty(torch.int32, nodes) if nodes > 1 else None,
            members.empty(torch.bool, tokens, members.ranks),
        )
        exchange.layout(stream, experts, top_k, tokens, *map(address_of, (topk_idx, *made)))
        return made, made

    (per_expert, per_rank, per_node, in_rank), event = members.lane.submit(task, order, [topk_idx])
    return per_rank, per_node, per_expert, in_rank, event


class Normal:
    def __init__(self, members: Members, exchange: _core._Exchange) -> None:
        self._members, self._exchange = members, exchange

    def _handle(self, checks: Checks, handle: Any) -> Handle:
        if not isinstance(handle, Handle):
            cause = f"handle is a {type(handle).__name__} that no dispatch returned"
            raise checks.refusal(cause, TypeError)
        if handle.route.exchange is not self._exchange:
            raise checks.refusal("handle is stale: it is from another buffer")
        return handle

    def _send(self, stream: int, sent: Tokens, handle: Handle, **fields: Any) -> Tokens:
        (values, scales), empty, hidden = sent, self._members.empty, sent.values.shape[1]
        out, out_scales = empty(values.dtype, handle.rows, hidden), None
        if scales is not None:
            words = scales.shape[1]
            out_scales = empty(scales.dtype, handle.rows, words)
            fields["scales"], fields["scale_words"] = (
                (scales.data_ptr(), *scales.stride(), 0),
                words,
            )
            fields["out_scales"] = out_scales.data_ptr(), words, 1, 0
        self._exchange.dispatch(
            stream,
            handle.route.routing,
            _KEEP_BF16 if scales is None else _KEEP_FP8,
            hidden,
            values.data_ptr(),
            handle.rows,
            out.data_ptr(),
            **fields,
        )
        return Tokens(out, out_scales)

    def _choices_of(self, checks: Checks, in_rank: Tensor, experts: int) -> Tensor:
        """Choices that lead to the same ranks: the first expert of each."""
        ranks = self._members.ranks
        if ranks > MAX_TOP_K and len(in_rank):
            most = int(in_rank.sum(1).max())
            checks.number("the most ranks of a token in is_token_in_rank", most, 0, MAX_TOP_K)
        firsts = torch.arange(0, experts, experts // ranks, device=in_rank.device)
        return torch.where(in_rank, firsts, -1).topk(min(ranks, MAX_TOP_K)).values

    def dispatch(
        self,
        checks: Checks,
        x: Any,
        layout: Layout,
        topk_idx: Tensor | None,
        weights: Tensor | None,
        alignment: int,
        worst: int,
        multiprocessors: int,
        order: Order,
    ) -> tuple[Any, Tensor | None, Tensor | None, list[int], Handle, EventOverlap]:
        members, sent = self._members, Tokens.checked(checks, x, None)
        tokens = len(sent.values)
        checks.tensor("num_tokens_per_rank", layout.per_rank, torch.int32, members.ranks)
        checks.tensor("is_token_in_rank", layout.in_rank, torch.bool, tokens, members.ranks)
        [experts] = checks.tensor("num_tokens_per_expert", layout.per_expert, torch.int32, None)
        checks.experts("the length of num_tokens_per_expert", experts)
        alignment = checks.number("expert_alignment", alignment, 1)
        worst = checks.number("num_worst_tokens", worst, 0)
        if 0 < worst < tokens:
            raise checks.refusal(f"x has {tokens} tokens, but num_worst_tokens is {worst}")
        if topk_idx is not None:
            checks.optional(
                "topk_weights", weights, torch.float32, *checks.choices(topk_idx, tokens)
            )
        elif weights is not None:
            raise checks.refusal("topk_weights needs topk_idx")
        elif order.previous_event is not None or order.async_finish:
            order = order._replace(allocate_on_comm_stream=True)  # PyTorch's kernels run there too.

        def task(stream: int) -> tuple[Any, Tensors]:
            choices = (
                self._choices_of(checks, layout.in_rank, experts) if topk_idx is None else topk_idx
            )
            top_k = choices.shape[1]
            counts, rows, most = (
                ([], worst, worst)
                if worst
                else self._exchange.count(
                    stream,
                    experts,
                    tokens,
                    layout.per_expert.data_ptr(),
                    layout.per_rank.data_ptr(),
                )
            )
            routing = _core._Routing(_BY_RANK, experts, top_k, tokens, most)
            handle = Handle(members.route(self._exchange, routing), rows)
            local = None if topk_idx is None else members.empty(torch.int64, rows, top_k)
            local_weights = None if weights is None else members.empty(torch.float32, rows, top_k)
            received = self._send(
                stream,
                sent,
                handle,
                choices=choices.data_ptr(),
                weights=address_of(weights),
                out_choices=address_of(local),
                out_weights=address_of(local_weights),
                sends_weights=weights is not None,
                multiprocessors=multiprocessors,
            )
            made = *received, local, local_weights, handle.route.memory
            return (received, local, local_weights, counts, handle), made

        inputs = *sent, *layout, topk_idx, weights
        (received, local, local_weights, counts, handle), event = members.lane.submit(
            task, order, inputs
        )
        aligned = [count + -count % alignment for count in counts]
        return received.as_given(), local, local_weights, aligned, handle, event

    def repeat(
        self, checks: Checks, x: Any, given: Any, multiprocessors: int, order: Order
    ) -> tuple[Any, None, None, None, None, EventOverlap]:
        handle = self._handle(checks, given)
        sent = Tokens.checked(checks, x, handle.route.routing.tokens)

        def task(stream: int) -> tuple[Tokens, Tensors]:
            received = self._send(
                stream, sent, handle, repeats=True, multiprocessors=multiprocessors
            )
            return received, received

        received, event = self._members.lane.submit(task, order, (*sent, handle.route.memory))
        return received.as_given(), None, None, None, None, event

    def combine(
        self,
        checks: Checks,
        x: Tensor,
        given: Any,
        weights: Tensor | None,
        bias: Any,
        multiprocessors: int,
        order: Order,
    ) -> tuple[Tensor, Tensor | None, EventOverlap]:
        (_, routing, memory), rows = self._handle(checks, given)
        _, hidden = checks.tensor("x", x, torch.bfloat16, rows, None)
        checks.hidden("x", hidden, 8)
        checks.optional("topk_weights", weights, torch.float32, rows, routing.top_k)
        biases = bias if isinstance(bias, tuple | list) and len(bias) == 2 else (bias, None)
        for each in biases:
            checks.optional("bias", each, torch.bfloat16, routing.tokens, hidden)

        def task(stream: int) -> tuple[Any, Tensors]:
            empty = self._members.empty
            out = empty(torch.bfloat16, routing.tokens, hidden)
            sums = None if weights is None else empty(torch.float32, routing.tokens, routing.top_k)
            self._exchange.combine(
                stream,
                routing,
                hidden,
                x.data_ptr(),
                rows,
                out.data_ptr(),
                bias=address_of(biases[0]),
                second_bias=address_of(biases[1]),
                sums_weights=weights is not None,
                row_weights=address_of(weights),
                out_weights=address_of(sums),
                multiprocessors=multiprocessors,
            )
            return (out, sums), (out, sums)

        (out, sums), event = self._members.lane.submit(task, order, (x, weights, memory, *biases))
        return out, sums, event
