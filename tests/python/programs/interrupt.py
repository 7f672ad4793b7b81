"""One PE is sent Ctrl-C during calls that would otherwise never return."""

import os
import signal
import threading
from collections.abc import Callable

import anyshmem
import pytest


def interrupt(call: Callable[[], object]) -> None:
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    print("interrupted", flush=True)


signal.signal(signal.SIGINT, signal.default_int_handler)
anyshmem.init()
flag = anyshmem.zeros(1, "int64")
interrupt(lambda: anyshmem.wait_until(flag, "==", 1))
anyshmem.signal_wait(flag, "==", 1, stream=0)
interrupt(lambda: anyshmem.synchronize(stream=0))
anyshmem.signal(flag, 1, 0, stream="host")
anyshmem.synchronize(stream=0)
anyshmem.finalize()

interrupt(lambda: anyshmem.init(unique_id=anyshmem.unique_id(), rank=0, size=2))
