"""Where a process group's calls run. A team allows one at a time, so a lane puts them in order.

A task is a function of the `stream` argument that it must pass to the library.
"""

import queue
import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from . import _core
from ._torch_work import JointWork, Outcome, StreamWork, ThreadWork, Work, is_capturing

Task = Callable[[object], None]


class ThreadLane:
    """On the cpu device, a thread of the group's own takes the place of a side stream."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[Task, Outcome] | None] = queue.SimpleQueue()
        self._latest: Outcome | None = None
        self._thread = threading.Thread(target=self._serve, name="anyshmem group", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while entry := self._tasks.get():
            self._carry_out(*entry)
            del entry  # It holds the call's tensors.

    @staticmethod
    def _carry_out(task: Task, outcome: Outcome) -> None:
        try:
            task("host")
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    def run(self, task: Task) -> None:
        if self._latest is not None and threading.current_thread() is not self._thread:
            self._latest.exception()  # This waits. A failure is for that call's Work to raise.
            self._latest = None
        task("host")

    def start(self, task: Task, results: Sequence[Tensor], inputs: Sequence[Tensor]) -> Work:
        outcome = Outcome()
        if threading.current_thread() is self._thread:
            # A future's callback makes this call, and may wait for it.
            self._carry_out(task, outcome)
        else:
            self._latest = outcome
            self._tasks.put((task, outcome))
        return ThreadWork(results, outcome)

    def holding_the_host(self, work: Work) -> Work:
        return work

    def stop(self) -> None:
        self._tasks.put(None)
        self._thread.join()


class StreamLane:
    """On a GPU, a call runs on the current stream, or if it is asynchronous on a side stream."""

    def __init__(self, device: torch.device) -> None:
        self._gpu = device.index
        self._side = torch.cuda.Stream(device, priority=-1)
        self._latest = self._side
        self._latest_handle = self._side.cuda_stream

    def _move_to(self, stream: torch.cuda.Stream) -> None:
        # A graph cannot depend on work outside its capture, nor that work on the graph.
        if is_capturing(stream) == is_capturing(self._latest):
            stream.wait_stream(self._latest)
        self._latest, self._latest_handle = stream, stream.cuda_stream

    def run(self, task: Task) -> None:
        # torch.cuda.current_stream() takes microseconds, so only a change of stream calls it.
        handle = torch._C._cuda_getCurrentRawStream(self._gpu)
        if handle != self._latest_handle:
            self._move_to(torch.cuda.current_stream(self._gpu))
        task(handle)

    def start(self, task: Task, results: Sequence[Tensor], inputs: Sequence[Tensor]) -> Work:
        self._side.wait_stream(torch.cuda.current_stream(self._gpu))
        with torch.cuda.stream(self._side):
            self.run(task)
        return StreamWork(results, inputs, self._side)

    def holding_the_host(self, work: Work) -> Work:
        """Makes a wait for `work` last until the GPU has done it, unless a graph captures it."""
        return JointWork([work], self._synchronize)

    def _synchronize(self) -> None:
        stream = torch.cuda.current_stream(self._gpu)
        if not is_capturing(stream):
            _core.synchronize(stream=stream)

    def stop(self) -> None:
        torch.cuda.synchronize(self._gpu)
