"""PyTorch's collectives in terms of a team's. Each method is a task, given its last argument."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _core
from ._torch_tensors import NUMBERS, as_numbers, room_for, values_of

Tensors = Sequence[Tensor]


class Reduction(NamedTuple):
    """The library's name of an operation, and a factor by which each operand is first scaled."""

    op: str
    factor: Tensor | float | None = None


class Collectives:
    def __init__(self, team: _core.Team, device: torch.device) -> None:
        self._team, self._device = team, device
        self._me, self._size = team.my_pe, team.n_pes
        self._on_gpu = device.type != "cpu"
        self._nothing = torch.empty(0, dtype=torch.uint8, device=device)

    def _is_plain(self, tensor: Tensor) -> bool:
        """A quick test for the usual tensor, which needs neither a copy nor a view."""
        return bool(
            type(tensor) is Tensor
            and tensor.is_cuda is self._on_gpu
            and tensor.dtype in NUMBERS
            and tensor.is_contiguous()
            and not tensor.requires_grad
        )

    def exchange(
        self, call: Callable[..., None], dest: Tensor, source: Tensor, *more: Any, stream: object
    ) -> None:
        """Makes one of the library's calls that take `dest` and `source` first."""
        if self._is_plain(dest) and (source is dest or self._is_plain(source)):
            call(dest, source, *more, team=self._team, stream=stream)
            return
        values = values_of(source, self._device)
        room = values if dest is source else room_for(dest, self._device)
        call(as_numbers(room), as_numbers(values), *more, team=self._team, stream=stream)
        if room is not dest:
            self._unpack([dest], room, stream)

    def _pack(self, parts: Tensors) -> Tensor:
        views = [values_of(part, self._device).detach().view(-1) for part in parts]
        return views[0] if len(views) == 1 else torch.cat(views)

    def _room(self, count: int, like: Tensor) -> Tensor:
        return torch.empty(count, dtype=like.dtype, device=self._device)

    @torch.inference_mode()
    def _unpack(self, parts: Tensors, packed: Tensor, stream: object) -> None:
        if self._on_gpu and not all(part.is_cuda for part in parts):
            # The host reads these next, and must not take a failed call's bytes for data.
            _core.synchronize(stream=stream)
        pieces = packed.view(-1).split(_counts(parts))
        for part, piece in zip(parts, pieces, strict=True):
            part.copy_(piece.view(part.shape))

    def reduce(
        self,
        call: Callable[..., None],
        dest: Tensor,
        source: Tensor,
        how: Reduction,
        stream: object,
    ) -> None:
        if how.factor is not None:
            source = (source.detach() * how.factor).to(source.dtype)
        self.exchange(call, dest, source, how.op, stream=stream)

    def reduce_to(self, root: int, tensor: Tensor, how: Reduction, stream: object) -> None:
        dest = tensor if root == self._me else self._room(tensor.numel(), tensor)
        self.reduce(_core.reduce, dest, tensor, how, stream)

    def reduce_scatter(self, dest: Tensor, parts: Tensors, how: Reduction, stream: object) -> None:
        counts, source = _counts(parts), self._pack(parts)
        if len(set(counts)) == 1:
            self.reduce(_core.reduce_scatter, dest, source, how, stream)
        else:
            self.reduce(_core.reduce, source, source, how, stream)
            self._unpack([dest], source.split(counts)[self._me], stream)

    def all_gather(self, parts: Tensors, source: Tensor, stream: object) -> None:
        counts = _counts(parts)
        packed = self._room(sum(counts), source)
        if len(set(counts)) == 1:
            self.exchange(_core.fcollect, packed, source, stream=stream)
        else:
            for root, piece in enumerate(packed.split(counts)):
                sent = source if root == self._me else piece
                self.exchange(_core.broadcast, piece, sent, root, stream=stream)
        self._unpack(parts, packed, stream)

    def all_to_all_uneven(
        self, dest: Tensor, incoming: list[int], source: Tensor, outgoing: list[int], stream: object
    ) -> None:
        """`incoming` and `outgoing` count the elements of each member's part."""

        def call(room: Tensor, values: Tensor, **where: Any) -> None:
            # The views may have smaller elements than the tensors.
            scale = source.element_size() // values.element_size()
            counts = self._on_device([count * scale for count in incoming + outgoing])
            expected, sent = counts[: self._size], counts[self._size :]
            _core.alltoall_rows(room.view(-1), expected, values.view(-1), sent, check=True, **where)

        self.exchange(call, dest, source, stream=stream)

    def _on_device(self, numbers: list[int]) -> Tensor:
        if not (self._on_gpu and torch.cuda.is_current_stream_capturing()):
            return torch.tensor(numbers, device="cpu").to(self._device, non_blocking=True)
        # A graph would replay a copy from memory that is gone, but it keeps a kernel's arguments.
        array = torch.empty(len(numbers), dtype=torch.int64, device=self._device)
        for element, number in zip(array, numbers, strict=True):
            element.fill_(number)
        return array

    def all_to_all(
        self, dests: dict[int, Tensor], sources: dict[int, Tensor], stream: object
    ) -> None:
        """The keys are members, in rising order. One that is left out has no part."""
        like = next(iter((dests or sources).values()))
        incoming, outgoing = (
            [parts[member].numel() if member in parts else 0 for member in range(self._size)]
            for parts in (dests, sources)
        )
        source = self._pack(list(sources.values())) if sources else self._room(0, like)
        packed = self._room(sum(incoming), like)
        self.all_to_all_uneven(packed, incoming, source, outgoing, stream)
        if dests:
            self._unpack(list(dests.values()), packed, stream)

    # Unlike the library's barrier, these two notice a member that makes another call.

    def barrier(self, stream: object) -> None:
        _core.fcollect(self._nothing, self._nothing, team=self._team, stream=stream)

    def farewell(self, stream: object) -> None:
        _core.alltoall(self._nothing, self._nothing, team=self._team, stream=stream)


def _counts(parts: Tensors) -> list[int]:
    return [part.numel() for part in parts]
