"""Where a buffer's calls run. An exchange takes one at a time, so a lane puts them in order."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .. import _core
from .._torch_lanes import StreamLane
from ._checks import Checks
from .utils import EventHandle, EventOverlap, SideEvent

T = TypeVar("T")
Tensors = Iterable[Tensor | None]

Task = Callable[[int], tuple[T, Tensors]]
"""A function of a stream's handle, which gives its result and the tensors that it has made."""


class Order(NamedTuple):
    """How the caller wants a call to be ordered with its own work."""

    previous_event: EventOverlap | None = None
    async_finish: bool = False
    allocate_on_comm_stream: bool = False

    @classmethod
    def checked(cls, checks: Checks, previous_event: Any, *flags: bool) -> "Order":
        if not isinstance(previous_event, EventOverlap | None):
            cause = f"previous_event is {previous_event!r}, but must be an EventOverlap"
            raise checks.refusal(cause, TypeError)
        return cls(previous_event, *flags)


class HostLane:
    """On the cpu device a call returns when its work is done."""

    def stream(self) -> Any:
        return torch.cpu.current_stream()

    def current(self) -> int:
        return _core._NO_STREAM

    def submit(self, task: Task[T], order: Order, inputs: Tensors) -> tuple[T, EventOverlap]:
        result, _ = task(self.current())
        return result, EventOverlap(EventHandle() if order.async_finish else None)

    def stop(self) -> None:
        pass


class GpuLane(StreamLane):
    def stream(self) -> Any:
        return self._side

    def current(self) -> int:
        """The current stream, after the buffer's earlier calls."""
        self.run(lambda _: None)
        return int(self._latest_handle)

    def submit(self, task: Task[T], order: Order, inputs: Tensors) -> tuple[T, EventOverlap]:
        # A call that follows the current stream, and that the stream then awaits, can run on it.
        if not any(order):
            return task(self.current())[0], EventOverlap()

        caller, side = torch.cuda.current_stream(self._gpu), self._side
        # After an earlier event, memory that the caller's stream has freed may still be in use.
        owns_outputs = order.allocate_on_comm_stream or order.previous_event is not None
        previous = getattr(order.previous_event, "event", None)
        if previous is None:
            side.wait_stream(caller)
        else:
            side.wait_event(previous.cuda_event)
        if self._latest_handle != side.cuda_stream:
            self._move_to(side)

        with torch.cuda.stream(side if owns_outputs else None):
            result, outputs = task(side.cuda_stream)
        made = [tensor for tensor in outputs if tensor is not None]
        held = [tensor for tensor in inputs if tensor is not None]
        if owns_outputs:
            for tensor in made:
                tensor.record_stream(caller)
        event = SideEvent(side, caller, held if owns_outputs else held + made)
        if order.async_finish:
            return result, EventOverlap(event)
        event.current_stream_wait()
        return result, EventOverlap()
