"""Matches sends with receives by group, sender and tag, and moves their pieces through slots."""

import collections
import dataclasses
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from . import _core
from ._torch_meeting import name_ranks
from ._torch_slots import DTYPES, Envelope, HostSlots
from ._torch_tensors import as_bytes, describe, is_direct
from ._torch_work import Outcome


class Circle(NamedTuple):
    """A group as its messages see it: each member's PE and world rank, and which one we are."""

    key: int
    pes: list[int]
    ranks: list[int]
    me: int
    timeout: float


@dataclasses.dataclass(eq=False)
class Request:
    """A send or a receive. Only a receive from any member has several `members`."""

    call: str
    circle: Circle
    members: list[int]
    tensor: Tensor
    envelope: Envelope
    is_ready: Callable[[], bool]  # Whether the caller's stream has come to the call.
    outcome: Outcome = dataclasses.field(default_factory=Outcome)
    started: float = dataclasses.field(default_factory=time.monotonic)
    unsent: collections.deque[Tensor] | None = None

    @property
    def pes(self) -> list[int]:
        return [self.circle.pes[member] for member in self.members]

    @property
    def others(self) -> str:
        return name_ranks([self.circle.ranks[member] for member in self.members])

    def error(self, cause: str) -> _core.Error:
        return _core.Error(f"rank {self.circle.ranks[self.circle.me]}: {self.call}: {cause}")


@dataclasses.dataclass(eq=False)
class _Arrival:
    """A message that has begun to arrive, in its receiver's tensor or else in host memory."""

    pe: int
    envelope: Envelope
    receive: Request | None = None
    data: Tensor | None = None
    unfilled: collections.deque[Tensor] = dataclasses.field(default_factory=collections.deque)


def _contents(envelope: Envelope) -> str:
    return describe(DTYPES[envelope.dtype], envelope.elements)


class Progress:
    """The messages under way. Only the messenger's thread touches them."""

    def __init__(self, slots: HostSlots) -> None:
        self._slots = slots
        self._arrivals: list[_Arrival] = []
        self._incoming: dict[int, _Arrival] = {}  # The one that each PE's next piece belongs to.
        self.requests: list[Request] = []

    def _finish(self, request: Request, result: int | Exception | None) -> None:
        self.requests.remove(request)
        if isinstance(result, Exception):
            request.outcome.set_exception(result)
        else:
            request.outcome.set_result(result)

    def advance(self) -> bool:
        """Does what needs no waiting, and says whether there was any such thing."""
        first_sends = {r.pes[0]: r for r in reversed(self.requests) if r.call == "send"}
        senders = {pe for r in self.requests if r.call == "recv" for pe in r.pes}
        moved = [self._give(pe, send) for pe, send in first_sends.items()]
        moved += [self._take(pe) for pe in senders]
        moved += [self._deliver(arrival) for arrival in list(self._arrivals)]
        return any(moved)

    def _give(self, pe: int, send: Request) -> bool:
        if not (send.is_ready() and self._slots.has_room(pe)):
            return False
        if send.unsent is None:
            send.unsent = collections.deque(self._slots.pieces(as_bytes(send.tensor)))
            self._slots.announce(pe, send.envelope)
        self._slots.give(pe, send.unsent.popleft())
        if not send.unsent:
            self._finish(send, None)
        return True

    def _match(self) -> None:
        """Gives each message, in the order of arrival, the oldest receive that asks for it."""
        for arrival in self._arrivals:
            if arrival.receive is None:
                taken = [other.receive for other in self._arrivals]
                fitting = (
                    r
                    for r in self.requests
                    if r.call == "recv" and r not in taken and arrival.pe in r.pes
                    if (r.envelope.key, r.envelope.tag) == arrival.envelope[:2]
                )
                arrival.receive = next(fitting, None)

    def _take(self, pe: int) -> bool:
        if not self._slots.has_piece(pe):
            return False
        if pe not in self._incoming:
            self._incoming[pe] = _Arrival(pe, self._slots.envelope(pe))
            self._arrivals.append(self._incoming[pe])
        arrival = self._incoming[pe]
        if arrival.data is None and not self._place(arrival):
            return False
        self._slots.take(pe, arrival.unfilled.popleft())
        if not arrival.unfilled:
            del self._incoming[pe]
        return True

    def _place(self, arrival: _Arrival) -> bool:
        self._match()
        receive, envelope = arrival.receive, arrival.envelope
        if receive and receive.envelope == envelope and is_direct(receive.tensor):
            if not receive.is_ready():
                return False
            arrival.data = receive.tensor
        else:
            arrival.data = torch.empty(
                envelope.elements, dtype=DTYPES[envelope.dtype], device="cpu"
            )
        arrival.unfilled.extend(self._slots.pieces(as_bytes(arrival.data)))
        return True

    def _deliver(self, arrival: _Arrival) -> bool:
        if arrival.data is None or arrival.unfilled:
            return False
        self._match()
        receive = arrival.receive
        if receive is None or not receive.is_ready():
            return False
        self._arrivals.remove(arrival)
        member = receive.circle.pes.index(arrival.pe)
        if receive.envelope != arrival.envelope:
            sent = f"rank {receive.circle.ranks[member]} has sent {_contents(arrival.envelope)}"
            room = _contents(receive.envelope)
            self._finish(receive, receive.error(f"{sent}, but the tensor has {room}"))
            return True
        if arrival.data is not receive.tensor:
            with torch.inference_mode():
                receive.tensor.copy_(arrival.data.view(receive.tensor.shape))
            if receive.tensor.is_cuda:
                torch.cuda.current_stream().synchronize()  # A strided copy ends with a kernel.
        self._finish(receive, member)
        return True

    def give_up_hopeless(self) -> None:
        """Raises for a request that is overdue, and fails one whose other side has left."""
        for request in list(self.requests):
            circle = request.circle
            if time.monotonic() - request.started > circle.timeout:
                raise request.error(f"timed out after {circle.timeout:g} s for {request.others}")
            has_left = all(self._slots.has_closed(pe, circle.key) for pe in request.pes)
            if not (has_left and request.is_ready()):
                continue
            # What the other side did before it left is visible by now.
            if self.advance():
                return
            error = request.error(f"{request.others} left the group without the matching call")
            if request.unsent is not None:
                raise error
            self._finish(request, error)

    def fail(self, error: Exception) -> None:
        for request in list(self.requests):
            self._finish(request, error)
