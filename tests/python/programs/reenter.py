"""Two PEs. One makes calls that would take the memory from under a call that it is still in."""

import signal
from collections.abc import Callable

import anyshmem
import pytest


def refuse_beneath(outer: Callable[[], object], inner: Callable[[], object], message: str) -> None:
    """A signal handler calls `inner` while `outer` is waiting for PE 1."""
    refused = []

    def handler(*_: object) -> None:
        with pytest.raises(anyshmem.Error, match=message):
            inner()
        refused.append(True)
        anyshmem.signal(go, 1, 1, op="add", stream="host")

    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    outer()
    assert refused


def barrier() -> None:
    anyshmem.barrier(stream="host")


anyshmem.init()
go = anyshmem.zeros(1, "int64")
if anyshmem.my_pe() == 0:
    refuse_beneath(lambda: anyshmem.empty(1), anyshmem.collect, "collect: .* still in empty")
    refuse_beneath(barrier, anyshmem.finalize, "finalize: another call is still running")
else:
    anyshmem.signal_wait(go, "==", 1, stream="host")
    anyshmem.empty(1)
    anyshmem.signal_wait(go, "==", 2, stream="host")
    barrier()
anyshmem.finalize()
print("refused")
