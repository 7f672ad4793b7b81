"""Sends and receives tensors.

One thread moves all of a process's messages piece by piece and waits for none, so calls may be made
in any order. A graph has streams do the work instead.
"""

import concurrent.futures
import contextlib
import queue
import threading
import time

import torch
from torch import Tensor

from ._torch_matching import Circle, Progress, Request
from ._torch_slots import DTYPES, Envelope, GraphSlots, HostSlots
from ._torch_tensors import as_bytes, room_for, values_of
from ._torch_work import Outcome, StreamWork, ThreadWork, Work, is_capturing

_CPU = torch.device("cpu")
# The thread polls without a pause for this long, and then sleeps for at most as long at a time.
_SPIN_SECONDS = 1e-3


class Messenger:
    """Making one is collective over the job."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._slots = HostSlots()
        self._graph_slots = GraphSlots() if device != _CPU else None
        self._graph_streams: dict[tuple[str, int], torch.cuda.Stream] = {}
        self._copy_stream = torch.cuda.Stream(device, priority=-1) if device != _CPU else None
        self._unfinished: dict[Outcome, tuple[int, str]] = {}  # Each request's group and call.
        self._requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="anyshmem messages", daemon=True)
        self._thread.start()

    def send(self, circle: Circle, tensor: Tensor, member: int, tag: int) -> Work:
        values = values_of(tensor, tensor.device)
        if self._is_captured(tensor):
            return self._capture("send", circle.pes[member], tensor, values)
        return ThreadWork([tensor], self._post("send", circle, [member], values, tag))

    def receive(self, circle: Circle, tensor: Tensor, member: int | None, tag: int) -> Work:
        if self._is_captured(tensor):
            if member is None:
                raise ValueError(f"rank {circle.ranks[circle.me]}: recv: a graph needs a sender")
            return self._capture("recv", circle.pes[member], tensor, room_for(tensor, self._device))
        others = [other for other in range(len(circle.pes)) if other != circle.me]
        outcome = self._post("recv", circle, others if member is None else [member], tensor, tag)
        return ThreadWork([tensor], outcome)

    def _is_captured(self, tensor: Tensor) -> bool:
        return bool(tensor.is_cuda and is_capturing(torch.cuda.current_stream(self._device)))

    def _capture(self, call: str, pe: int, tensor: Tensor, direct: Tensor) -> Work:
        assert self._graph_slots is not None
        # Each direction to each PE is a branch of the graph, so that none holds up another.
        if (call, pe) not in self._graph_streams:
            self._graph_streams[call, pe] = torch.cuda.Stream(self._device, priority=-1)
        stream = self._graph_streams[call, pe]
        stream.wait_stream(torch.cuda.current_stream(self._device))
        move = self._graph_slots.send if call == "send" else self._graph_slots.receive
        move(pe, as_bytes(direct), stream)
        if call == "recv" and direct is not tensor:
            with torch.cuda.stream(stream), torch.inference_mode():
                tensor.copy_(direct)
        return StreamWork([tensor], [direct], stream)

    def _post(
        self, call: str, circle: Circle, members: list[int], tensor: Tensor, tag: int
    ) -> Outcome:
        envelope = Envelope(circle.key, tag, DTYPES.index(tensor.dtype), tensor.numel())
        reached = torch.cuda.current_stream(self._device).record_event() if tensor.is_cuda else None
        is_ready = reached.query if reached else lambda: True
        request = Request(call, circle, members, tensor, envelope, is_ready)
        self._unfinished[request.outcome] = circle.key, call
        request.outcome.add_done_callback(self._unfinished.pop)
        self._requests.put(request)
        return request.outcome

    def _serve(self) -> None:
        if self._copy_stream is not None:
            torch.cuda.set_device(self._device)
            torch.cuda.set_stream(self._copy_stream)
        progress = Progress(self._slots)
        failure: Exception | None = None
        last_move = 0.0
        while True:
            idle = time.monotonic() - last_move
            pause = 0 if idle < _SPIN_SECONDS else min(idle / 8, _SPIN_SECONDS)
            with contextlib.suppress(queue.Empty):
                request = self._requests.get(timeout=pause if progress.requests else None)
                if request is None:
                    return
                progress.requests.append(request)
                del request  # It holds a tensor.
                last_move = time.monotonic()
            try:
                # A message that broke off leaves its slot unusable, so a failure lasts.
                if failure is not None:
                    progress.fail(failure)
                elif progress.advance():
                    last_move = time.monotonic()
                elif pause:
                    progress.give_up_hopeless()
            except Exception as error:
                failure = error

    def close(self, circle: Circle) -> None:
        """Tells a group's members that no more messages will come, and waits for theirs."""
        self._wait_for(circle, "send")
        for pe in circle.pes:
            self._slots.close(pe, circle.key)
        self._wait_for(circle, "recv")

    def _wait_for(self, circle: Circle, call: str) -> None:
        unfinished = self._unfinished.copy().items()
        concurrent.futures.wait([each for each, kind in unfinished if kind == (circle.key, call)])

    def stop(self) -> None:
        self._requests.put(None)
        self._thread.join()
