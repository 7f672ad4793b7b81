"""DeepEP's Buffer. docs/experts.md gives the shapes of its arguments and results."""

import math
import weakref
from typing import Any, Literal

import torch
from torch import Tensor

from ._checks import Checks
from ._config import Config, low_latency_bytes, low_latency_sizes, normal_sizes
from ._lanes import Order
from ._low_latency import Hook, LowLatency
from ._members import GroupMeeting, Members
from ._normal import Layout, Normal, count_layout
from .utils import EventHandle, EventOverlap

__all__ = ["Buffer"]

_MOVEMENTS = None, "push", "pull"
"""In the order of the codes of anyshmem/experts.h."""


class Buffer:
    """Sends tokens to the ranks of their experts, and brings the sums of the results home."""

    num_sms: int = 20

    def __init__(
        self,
        group: Any,
        num_nvl_bytes: int = 0,
        num_rdma_bytes: int = 0,
        low_latency_mode: bool = False,
        num_qps_per_rank: int = 24,
        allow_nvlink_for_low_latency_mode: bool = True,
        allow_mnnvl: bool = False,
        use_fabric: bool = False,
        explicitly_destroy: bool = False,
        enable_shrink: bool = False,
        comm: Any = None,
        *,
        mask_after: float = 30.0,
        movement: Literal["push", "pull"] | None = None,
        counts_traffic: bool = False,
    ) -> None:
        """Collective over the group, or if that is None over the mpi4py communicator `comm`.

        DeepEP has no arguments after `comm`. With `enable_shrink`, a rank is masked as soon as it
        dies, or after `mask_after` seconds of silence. `movement` overrides the choice by topology.
        """
        meeting = GroupMeeting(group, comm)
        self.rank, self.group_size = meeting.me, len(meeting.ranks)
        self.group = comm if group is None else group
        self.num_nvl_bytes, self.num_rdma_bytes = num_nvl_bytes, num_rdma_bytes
        self.low_latency_mode, self.enable_shrink = low_latency_mode, enable_shrink
        self.explicitly_destroy = explicitly_destroy

        checks = Checks("Buffer", self.rank, self.group_size, torch.device("cpu"))
        names = "num_nvl_bytes", "num_rdma_bytes", "low_latency_mode", "enable_shrink"
        ours = {name: getattr(self, name) for name in names}
        ours |= {"mask_after": mask_after, "movement": movement}
        for rank, theirs in enumerate(meeting.gather(ours)):
            for name in (name for name in ours if ours[name] != theirs[name]):
                raise checks.refusal(f"{name} is {ours[name]}, but {theirs[name]} on rank {rank}")
        nvl, rdma = (checks.number(name, ours[name], 0) for name in names[:2])
        if movement not in _MOVEMENTS:
            raise checks.refusal(f"movement is {movement!r}, but must be 'push', 'pull' or None")
        if not mask_after > 0:
            raise checks.refusal(f"mask_after is {mask_after}, but must be above 0")

        members = self._members = Members(meeting, comm if group is None else None)
        self._normal: Normal | None = None
        self._low_latency: LowLatency | None = None
        self._scratch: dict[bool, Tensor] = {}
        code = _MOVEMENTS.index(movement)
        try:
            if nvl or not low_latency_mode:
                quick = rdma if low_latency_mode else 0
                sizes = normal_sizes(
                    nvl + rdma - quick,
                    self.group_size,
                    quick,
                    lambda each: members.exchange_bytes(each, code),
                )
                self._normal = Normal(members, members.add_exchange(sizes, code, 0, counts_traffic))
            if low_latency_mode:
                sizes = low_latency_sizes(rdma, self.group_size)
                patience = mask_after if enable_shrink else 0
                exchange = members.add_exchange(sizes, code, patience, counts_traffic)
                self._low_latency = LowLatency(members, exchange, rdma)
        except Exception:
            members.part()
            raise
        if not explicitly_destroy:
            weakref.finalize(self, members.part).atexit = False

    def destroy(self) -> None:
        """Collective. Without `explicitly_destroy`, dropping the buffer does this too."""
        self._members.part()
        self._scratch, self._normal, self._low_latency = {}, None, None

    @staticmethod
    def is_sm90_compiled() -> bool:
        """Callers ask this to learn whether there is FP8, which every device has here."""
        return True

    @staticmethod
    def set_num_sms(new_num_sms: int) -> None:
        if new_num_sms < 1:
            raise ValueError(f"set_num_sms: the number is {new_num_sms}, but must be at least 1")
        Buffer.num_sms = new_num_sms

    @staticmethod
    def capture() -> EventOverlap:
        return EventOverlap(EventHandle())

    @staticmethod
    def get_low_latency_rdma_size_hint(
        num_max_dispatch_tokens_per_rank: int, hidden: int, num_ranks: int, num_experts: int
    ) -> int:
        return low_latency_bytes(num_max_dispatch_tokens_per_rank, hidden, num_ranks)

    @staticmethod
    def get_dispatch_config(num_ranks: int) -> Config:
        return Config(Buffer.num_sms)

    @staticmethod
    def get_combine_config(num_ranks: int) -> Config:
        return Config(Buffer.num_sms)

    def get_comm_stream(self) -> Any:
        return self._members.lane.stream()

    def get_local_buffer_tensor(
        self,
        dtype: torch.dtype,
        size: torch.Size | None = None,
        offset: int = 0,
        use_rdma_buffer: bool = False,
    ) -> Tensor:
        """Scratch memory of the buffer's size. No token passes through it, so any write is safe."""
        checks = self._members.checks("get_local_buffer_tensor")
        total = self.num_rdma_bytes if use_rdma_buffer else self.num_nvl_bytes
        room = (total - checks.number("offset", offset, 0, total)) // dtype.itemsize
        shape = [room] if size is None else size
        count = checks.number("the product of size", math.prod(shape), 0, room)
        if use_rdma_buffer not in self._scratch:
            self._scratch[use_rdma_buffer] = self._members.empty(torch.uint8, total).zero_()
        return (
            self._scratch[use_rdma_buffer][offset:][: count * dtype.itemsize]
            .view(dtype)
            .view(shape)
        )

    def describe(self) -> dict[str, Any]:
        """The bytes that this rank's buffers take, how tokens move in a node, and the nodes."""
        self._members.checks("describe")
        sizes, codes, nodes = zip(
            *(each.describe() for each in self._members.exchanges), strict=True
        )
        return {"bytes": sum(sizes), "movement": _MOVEMENTS[codes[0]], "nodes": nodes[0]}

    def traffic(self) -> Tensor:
        """The bytes that this rank has moved so far, given `counts_traffic`.

        The axes are dispatch and combine; the other rank; and stored, loaded and sent by network.
        """
        self._members.checks("traffic")
        counts = torch.tensor([each.traffic() for each in self._members.exchanges], device="cpu")
        return counts.sum(0).view(2, self.group_size, 3)

    # Normal mode.

    def _in_normal_mode(self, call: str, config: Config | None) -> tuple[Normal, Checks, int]:
        checks = self._members.checks(call)
        if self._normal is None:
            raise checks.refusal("the buffer has no normal mode, since num_nvl_bytes is 0")
        if not isinstance(config, Config | None):
            raise checks.refusal(f"config is {config!r}, but must be a Config", TypeError)
        most = Buffer.num_sms if config is None else config.num_sms
        return self._normal, checks, checks.number("num_sms", most, 1, 2**30)

    def get_dispatch_layout(
        self,
        topk_idx: Tensor,
        num_experts: int,
        previous_event: EventOverlap | None = None,
        async_finish: bool = False,
        allocate_on_comm_stream: bool = False,
    ) -> tuple[Tensor, Tensor | None, Tensor, Tensor, EventOverlap]:
        checks = self._members.checks("get_dispatch_layout")
        order = Order.checked(checks, previous_event, async_finish, allocate_on_comm_stream)
        return count_layout(self._members, checks, topk_idx, num_experts, order)

    def dispatch(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        handle: tuple[Any, ...] | None = None,
        num_tokens_per_rank: Tensor | None = None,
        num_tokens_per_rdma_rank: Tensor | None = None,
        is_token_in_rank: Tensor | None = None,
        num_tokens_per_expert: Tensor | None = None,
        topk_idx: Tensor | None = None,
        topk_weights: Tensor | None = None,
        expert_alignment: int = 1,
        num_worst_tokens: int = 0,
        config: Config | None = None,
        previous_event: EventOverlap | None = None,
        async_finish: bool = False,
        allocate_on_comm_stream: bool = False,
    ) -> tuple[Any, Tensor | None, Tensor | None, list[int] | None, Any, EventOverlap]:
        mode, checks, sms = self._in_normal_mode("dispatch", config)
        order = Order.checked(checks, previous_event, async_finish, allocate_on_comm_stream)
        if handle is None:
            layout = Layout(num_tokens_per_rank, num_tokens_per_expert, is_token_in_rank)
            return mode.dispatch(
                checks,
                x,
                layout,
                topk_idx,
                topk_weights,
                expert_alignment,
                num_worst_tokens,
                sms,
                order,
            )
        if topk_idx is not None or topk_weights is not None:
            raise checks.refusal("a handle repeats its routing, and takes no topk_idx or weights")
        return mode.repeat(checks, x, handle, sms, order)

    def combine(
        self,
        x: Tensor,
        handle: tuple[Any, ...],
        topk_weights: Tensor | None = None,
        bias: Tensor | tuple[Tensor, Tensor] | None = None,
        config: Config | None = None,
        previous_event: EventOverlap | None = None,
        async_finish: bool = False,
        allocate_on_comm_stream: bool = False,
    ) -> tuple[Tensor, Tensor | None, EventOverlap]:
        mode, checks, sms = self._in_normal_mode("combine", config)
        order = Order.checked(checks, previous_event, async_finish, allocate_on_comm_stream)
        return mode.combine(checks, x, handle, topk_weights, bias, sms, order)

    # Low-latency mode.

    def _in_low_latency_mode(self, call: str, masks: bool = False) -> tuple[LowLatency, Checks]:
        checks = self._members.checks(call)
        if self._low_latency is None:
            raise checks.refusal("the buffer was made without low_latency_mode")
        if masks and not self.enable_shrink:
            raise checks.refusal("the buffer was made without enable_shrink")
        return self._low_latency, checks

    def clean_low_latency_buffer(
        self, num_max_dispatch_tokens_per_rank: int, hidden: int, num_experts: int
    ) -> None:
        """Only checks the shape: the two modes share no memory, so there is nothing to clean."""
        mode, checks = self._in_low_latency_mode("clean_low_latency_buffer")
        mode.shape(checks, num_max_dispatch_tokens_per_rank, hidden, num_experts)

    def low_latency_dispatch(
        self,
        x: Tensor,
        topk_idx: Tensor,
        num_max_dispatch_tokens_per_rank: int,
        num_experts: int,
        cumulative_local_expert_recv_stats: Tensor | None = None,
        dispatch_wait_recv_cost_stats: Tensor | None = None,
        use_fp8: bool = True,
        round_scale: bool = False,
        use_ue8m0: bool = False,
        async_finish: bool = False,
        return_recv_hook: bool = False,
    ) -> tuple[Any, Tensor, tuple[Any, ...], EventOverlap, Hook | None]:
        mode, checks = self._in_low_latency_mode("low_latency_dispatch")
        shape = num_max_dispatch_tokens_per_rank, num_experts
        stats = cumulative_local_expert_recv_stats, dispatch_wait_recv_cost_stats
        fp8 = use_fp8, round_scale, use_ue8m0
        return mode.dispatch(
            checks, x, topk_idx, *shape, *stats, fp8, async_finish, return_recv_hook
        )

    def low_latency_combine(
        self,
        x: Tensor,
        topk_idx: Tensor,
        topk_weights: Tensor,
        handle: tuple[Any, ...],
        use_logfmt: bool = False,
        zero_copy: bool = False,
        async_finish: bool = False,
        return_recv_hook: bool = False,
        out: Tensor | None = None,
        combine_wait_recv_cost_stats: Tensor | None = None,
    ) -> tuple[Tensor, EventOverlap, Hook | None]:
        """Rows travel as bfloat16, with `use_logfmt` too."""
        mode, checks = self._in_low_latency_mode("low_latency_combine")
        rows = mode.combine_buffer(checks, handle, must_exist=True) if zero_copy else x
        finish = combine_wait_recv_cost_stats, async_finish, return_recv_hook
        return mode.combine(checks, rows, topk_idx, topk_weights, handle, out, *finish)

    def get_next_low_latency_combine_buffer(self, handle: tuple[Any, ...]) -> Tensor:
        mode, checks = self._in_low_latency_mode("get_next_low_latency_combine_buffer")
        return mode.combine_buffer(checks, handle, must_exist=False)

    def low_latency_update_mask_buffer(self, rank_to_mask: int, mask: bool = False) -> None:
        mode, checks = self._in_low_latency_mode("low_latency_update_mask_buffer", masks=True)
        rank = checks.number("rank_to_mask", rank_to_mask, 0, self.group_size - 1)
        mode.exchange.set_mask(self._members.lane.current(), rank, bool(mask))

    def low_latency_query_mask_buffer(self, mask_status: Tensor) -> None:
        mode, checks = self._in_low_latency_mode("low_latency_query_mask_buffer", masks=True)
        checks.tensor("mask_status", mask_status, torch.int32, self.group_size)
        mode.exchange.get_mask(self._members.lane.current(), mask_status.data_ptr())

    def low_latency_clean_mask_buffer(self) -> None:
        mode, _ = self._in_low_latency_mode("low_latency_clean_mask_buffer", masks=True)
        mode.exchange.set_mask(self._members.lane.current(), -1, False)
