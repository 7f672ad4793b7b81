"""The events by which a caller orders its own work with a buffer's."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._installation import DEVICE

__all__ = ["EventHandle", "EventOverlap"]


class EventHandle:
    """What the current stream holds so far. On the cpu device, that is already done."""

    _in_use: Sequence[Tensor] = ()

    def __init__(self) -> None:
        self.cuda_event = None if DEVICE == "cpu" else torch.cuda.current_stream().record_event()

    def current_stream_wait(self) -> None:
        if self.cuda_event is not None:
            self.cuda_event.wait()


class SideEvent(EventHandle):
    """The end of a call that `caller` gave to the stream `side`. It holds the call's tensors.

    Tensor.record_stream would keep the allocator from reusing them until the GPU has caught up with
    the host, or in a graph until the capture ends. So that is only for an event that is dropped.
    """

    def __init__(
        self, side: torch.cuda.Stream, caller: torch.cuda.Stream, tensors: Sequence[Tensor]
    ) -> None:
        self._side, self._caller, self._in_use = side, caller, tensors
        self.cuda_event = side.record_event()

    def current_stream_wait(self) -> None:
        stream = torch.cuda.current_stream(self._side.device)
        stream.wait_event(self.cuda_event)
        if stream == self._caller:
            self._in_use = ()

    def __del__(self) -> None:
        for tensor in self._in_use:
            tensor.record_stream(self._side)


class EventOverlap:
    """What a call returns. As a `with` block, it makes the current stream wait at the end."""

    def __init__(
        self, event: EventHandle | None = None, extra_tensors: Sequence[Tensor] | None = None
    ) -> None:
        self.event, self.extra_tensors = event, extra_tensors

    def current_stream_wait(self) -> None:
        """Without an event, the call was ordered with the current stream already."""
        if self.event is not None:
            self.event.current_stream_wait()

    def __enter__(self) -> "EventOverlap":
        return self

    def __exit__(self, *exception: object) -> None:
        self.current_stream_wait()
