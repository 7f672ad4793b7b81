"""Measures how much longer a call takes from Python than from C++.

anyshmem-run -n 1 python overhead.py

Calls on a stream are timed until they return, in batches that fit in the stream's queue.
"""

import contextlib
import ctypes
import functools
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyshmem
import numpy as np

BATCH = 200
BATCHES = 31
SENT = 7

# Each row has a name, a statement, and what a batch leaves in a dest that was 0. They are in the
# order of the cases in calls.cpp.
ROWS = [
    ("put, host", "put(dest, source, pe, stream='host')", SENT),
    ("put, current stream", "put(dest, source, pe, stream=stream)", SENT),
    ("fetch-add, host", "atomic_fetch_add(dest, 1, pe, stream='host')", BATCH),
    ("barrier, current stream", "barrier(stream=stream)", 0),
]


def load_cpp_loop() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/calls.so"
        compiler = [str(anyshmem.prefix() / "bin" / "anyshmem-c++"), f"--device={anyshmem.DEVICE}"]
        source = str(Path(__file__).with_name("calls.cpp"))
        subprocess.run([*compiler, "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        repeat = ctypes.CDLL(library).repeat
    repeat.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int]
    return repeat


def array_kinds() -> dict[str, Callable[[Any], Any]]:
    kinds: dict[str, Callable[[Any], Any]] = {"Array": lambda array: array}
    with contextlib.suppress(ImportError):
        kinds["PyTorch"] = __import__("torch").from_dlpack
    with contextlib.suppress(ImportError):
        name, module = ("NumPy", "numpy") if anyshmem.DEVICE == "cpu" else ("CuPy", "cupy")
        kinds[name] = __import__(module).from_dlpack
    return kinds


def microseconds(batch: Callable[[], object]) -> float:
    anyshmem.synchronize(stream=0)
    return timeit.timeit(batch, number=1) / BATCH * 1e6


def value_of(array: anyshmem.Array, pe: int) -> int:
    anyshmem.synchronize(stream=0)
    anyshmem.quiet(stream="host")
    value = np.zeros(1, np.int64)
    anyshmem.get(value, array, pe, stream="host")
    return int(value[0])


def measure(row: int, kind: Callable[[Any], Any], repeat: Any) -> tuple[float, float]:
    """Alternates between the languages, so that both see the same machine."""
    dest, source = anyshmem.zeros(1, "int64"), anyshmem.zeros(1, "int64")
    pe = (anyshmem.my_pe() + 1) % anyshmem.n_pes()
    anyshmem.atomic_set(source, SENT, anyshmem.my_pe(), stream="host")
    # The cpu device has no current stream, so its default stream is named.
    stream = 0 if anyshmem.DEVICE == "cpu" else None
    names = vars(anyshmem) | {
        "dest": kind(dest),
        "source": kind(source),
        "pe": pe,
        "stream": stream,
    }
    name, statement, expected = ROWS[row]
    in_python = functools.partial(timeit.Timer(statement, globals=names).timeit, BATCH)
    in_cpp = functools.partial(repeat, row, BATCH, dest.address, source.address, pe)

    for language, batch in ("Python", in_python), ("C++", in_cpp):
        anyshmem.atomic_set(dest, 0, pe, stream="host")
        anyshmem.quiet(stream="host")
        batch()
        if (found := value_of(dest, pe)) != expected:
            raise SystemExit(f"{name} from {language} left {found}, not {expected}")
    cpp, python = zip(
        *((microseconds(in_cpp), microseconds(in_python)) for _ in range(BATCHES)), strict=True
    )
    return statistics.median(cpp), statistics.median(python)


def main() -> None:
    repeat, kinds = load_cpp_loop(), array_kinds()
    anyshmem.init()
    lines = ["| call | arrays | C++, us | Python, us | difference |", "|---|---|---|---|---|"]
    for row, (name, statement, _) in enumerate(ROWS):
        for kind in kinds if "dest" in statement else ["Array"]:
            cpp, python = measure(row, kinds[kind], repeat)
            lines.append(f"| {name} | {kind} | {cpp:.2f} | {python:.2f} | {python - cpp:.2f} |")
    if anyshmem.my_pe() == 0:
        print(f"{anyshmem.DEVICE} device, median of {BATCHES} batches of {BATCH} calls")
        print(*lines, sep="\n")
    anyshmem.finalize()


if __name__ == "__main__":
    main()
