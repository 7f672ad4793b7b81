"""The interpreter ends while daemon threads are in the library."""

import sys
import threading
import time
from collections.abc import Callable

import anyshmem


class SlowExit:
    """Gives them time to ask for the GIL."""

    def __del__(self, sleep: Callable[[float], None] = time.sleep) -> None:
        sleep(0.2)


def poll() -> None:
    while not anyshmem.test(flag, "==", 1, stream="host"):
        pass


anyshmem.init(host_heap=True)
flag = anyshmem.zeros(1, "int64")
threading.Thread(target=poll, daemon=True).start()
threading.Thread(target=anyshmem.wait_until, args=(flag, "==", 1), daemon=True).start()
time.sleep(0.1)
vars(sys)["slow_exit"] = SlowExit()  # The threads keep this module's own variables alive.
print("done")
