"""The children of a PE are no part of its job, however they are started."""

import multiprocessing
import os
import subprocess
import sys

import anyshmem


def be_alone() -> None:
    assert not anyshmem.is_initialized()
    anyshmem.init()
    assert anyshmem.n_pes() == 1
    anyshmem.zeros(1)
    anyshmem.finalize()


def be_a_parent() -> None:
    anyshmem.init()
    kept = anyshmem.zeros(1, "int64")
    for method in ("fork", "spawn") if anyshmem.my_pe() == 0 else ():
        child = multiprocessing.get_context(method).Process(target=be_alone)  # type: ignore[attr-defined]
        child.start()
        child.join()
        assert child.exitcode == 0
    if anyshmem.my_pe() == 1:
        subprocess.run([sys.executable, __file__, "child"], env=os.environ.copy(), check=True)
    anyshmem.atomic_add(kept, 1, 0)
    anyshmem.barrier()
    print(anyshmem.atomic_fetch(kept, 0))
    anyshmem.finalize()


if __name__ == "__main__":
    be_alone() if sys.argv[1:] else be_a_parent()
