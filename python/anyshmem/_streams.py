"""Finds the stream that a call is meant for. Every queued call comes through here."""

import operator
import sys
from typing import Any


def _current(gpu: int) -> int:
    """PyTorch's current stream, or where that is the default one, CuPy's. Imports neither."""
    handle: int = 0
    # Triton asks in this way too: torch.cuda.current_stream() takes microseconds.
    ask_torch = getattr(sys.modules.get("torch._C"), "_cuda_getCurrentRawStream", None)
    if ask_torch is not None:
        handle = ask_torch(gpu)
    if handle == 0 and (cupy_cuda := sys.modules.get("cupy.cuda")) is not None:
        handle = cupy_cuda.get_current_stream(gpu).ptr
    return handle


def handle_of(stream: Any, gpu: int) -> int:
    if stream is None:
        return _current(gpu)
    if hasattr(stream, "cuda_stream"):
        stream = stream.cuda_stream
    elif hasattr(stream, "ptr"):
        stream = stream.ptr
    elif hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    if not hasattr(stream, "__index__") or isinstance(stream, bool) or stream < 0:
        raise TypeError(f"stream is {stream!r}, but must be None, 'host', a stream or its handle")
    return operator.index(stream)
