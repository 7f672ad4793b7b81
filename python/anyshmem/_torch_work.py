"""The handles that a process group's calls return."""

import concurrent.futures
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _core
from ._torch_meeting import raise_if_failed

Outcome = concurrent.futures.Future[Any]


def is_capturing(stream: torch.cuda.Stream) -> bool:
    with torch.cuda.stream(stream):
        return bool(torch.cuda.is_current_stream_capturing())


class Work(dist.Work):
    """A call that has finished, or that is queued on the stream that was current."""

    def __init__(self, results: Sequence[Tensor]) -> None:
        super().__init__()
        self._results = results

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True

    def exception(self) -> BaseException | None:
        return None

    def is_success(self) -> bool:
        return self.exception() is None

    def synchronize(self) -> None:
        self.wait()

    def block_current_stream(self) -> None:
        self.wait()

    def result(self) -> list[Tensor]:
        return list(self._results)

    def get_future(self) -> torch.futures.Future:
        """A future on a GPU orders its consumers after the stream that is current here."""
        gpus = {tensor.device for tensor in self._results if tensor.is_cuda}
        future = torch.futures.Future(devices=list(gpus))
        future.set_result(self.result())
        return future


def _too_late(timeout: timedelta) -> _core.Error:
    return _core.Error(
        f"rank {dist.get_rank()}: wait: the call is still running after "
        f"{timeout.total_seconds():g} s"
    )


class ThreadWork(Work):
    """A call that another thread carries out. The outcome of a receive is the sender's rank."""

    def __init__(self, results: Sequence[Tensor], outcome: Outcome) -> None:
        super().__init__(results)
        self._outcome = outcome

    def wait(self, timeout: timedelta | None = None) -> bool:
        # PyTorch passes a timeout of zero for none.
        if timeout and concurrent.futures.wait([self._outcome], timeout.total_seconds()).not_done:
            raise _too_late(timeout)
        self._outcome.result()
        return True

    def is_completed(self) -> bool:
        return self._outcome.done()

    def exception(self) -> BaseException | None:
        return self._outcome.exception() if self._outcome.done() else None

    def source_rank(self) -> int:
        return int(self._outcome.result())

    _source_rank = source_rank

    def get_future(self) -> torch.futures.Future:
        def results(_: object) -> list[Tensor]:
            self.wait()
            return self.result()

        # Only an exception from a callback makes a future fail in the eyes of C++ code, like DDP's.
        ended = torch.futures.Future()
        self._outcome.add_done_callback(lambda _: ended.set_result(None))
        return ended.then(results)


class StreamWork(Work):
    """A call that was just queued on a side stream. It holds the tensors that the call uses."""

    def __init__(
        self, results: Sequence[Tensor], inputs: Sequence[Tensor], stream: torch.cuda.Stream
    ) -> None:
        super().__init__(results)
        self._stream = stream
        self._in_use = [tensor for tensor in (*results, *inputs) if tensor.is_cuda]
        self._event = stream.record_event()

    def __del__(self) -> None:
        # No stream has waited for the call, so the allocator must not yet reuse this memory.
        for tensor in self._in_use:
            tensor.record_stream(self._stream)

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Makes the current stream wait. As with NCCL, a timeout makes the host wait too."""
        torch.cuda.current_stream(self._stream.device).wait_event(self._event)
        self._in_use = []
        if timeout and not is_capturing(self._stream):
            deadline = time.monotonic() + timeout.total_seconds()
            while not self._event.query():
                if time.monotonic() > deadline:
                    raise _too_late(timeout)
                time.sleep(1e-4)
        raise_if_failed()
        return True

    def is_completed(self) -> bool:
        return bool(self._event.query())

    def exception(self) -> BaseException | None:
        try:
            raise_if_failed()
        except _core.Error as error:
            return error
        return None

    def get_future(self) -> torch.futures.Future:
        future = torch.futures.Future(devices=[self._stream.device])
        with torch.cuda.stream(self._stream):
            future.set_result(self.result())
        return future


class JointWork(Work):
    """Several calls as one. A wait for them ends with `finish`."""

    def __init__(self, parts: Sequence[Work], finish: Callable[[], None] = raise_if_failed) -> None:
        super().__init__([tensor for part in parts for tensor in part.result()])
        self._parts, self._finish = parts, finish

    def wait(self, timeout: timedelta | None = None) -> bool:
        for part in self._parts:
            part.wait(timeout)
        self._finish()
        return True

    def is_completed(self) -> bool:
        return all(part.is_completed() for part in self._parts)

    def exception(self) -> BaseException | None:
        return next(filter(None, (part.exception() for part in self._parts)), None)

    def get_future(self) -> torch.futures.Future:
        self.wait()
        return super().get_future()
