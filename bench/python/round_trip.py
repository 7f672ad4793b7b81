"""Measures a round trip of put-with-signal between two kernels, from Triton and from C++.

anyshmem-run -n 2 python round_trip.py

PE 0 sends row i to PE 1, which sends it back as row i + 1. So the last row is right only if every
message was there when its signal was.
"""

import ctypes
import functools
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyshmem
import anyshmem.triton as shmem
import torch
import triton
import triton.language as tl

TRIPS = 1000
REPEATS = 7
WARPS = 4
SIZES = (8, 1024, 16384)


@triton.jit(do_not_specialize=["count", "trips"])
def bounce(rows: tl.tensor, signal: tl.tensor, count: tl.tensor, trips: tl.tensor) -> None:
    me = shmem.my_pe()
    for trip in range(trips):
        row = rows + trip * count
        if me == 1:
            shmem.signal_wait(signal, ">=", trip + 1)
        shmem.put_signal(row + me * count, row, count, signal, trip + 1, 1 - me)
        if me == 0:
            shmem.signal_wait(signal, ">=", trip + 1)


def from_triton(rows: torch.Tensor, signal: torch.Tensor) -> None:
    bounce[(1,)](rows, signal, rows.shape[1], TRIPS, num_warps=WARPS)


def from_cpp(launch: Any, rows: torch.Tensor, signal: torch.Tensor) -> None:
    threads = WARPS * triton.runtime.driver.active.get_current_target().warp_size
    if error := launch(rows.data_ptr(), signal.data_ptr(), rows.shape[1], TRIPS, threads):
        raise SystemExit(f"the C++ kernel's launch failed with error {error}")


def load_cpp() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/round_trip.so"
        compiler = [str(anyshmem.prefix() / "bin" / "anyshmem-c++"), f"--device={anyshmem.DEVICE}"]
        source = str(Path(__file__).with_suffix(".hip"))
        subprocess.run([*compiler, "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
        launch = ctypes.CDLL(library).launch
    pointer = ctypes.c_void_p
    launch.argtypes = [pointer, pointer, ctypes.c_size_t, ctypes.c_int, ctypes.c_uint]
    return launch


def microseconds(kernel: Callable[..., None], rows: torch.Tensor, signal: torch.Tensor) -> float:
    me = anyshmem.my_pe()
    message = torch.randint(1, 1 << 62, rows.shape[1:], device="cuda")
    rows.zero_()
    signal.zero_()
    if me == 0:
        rows[0] = message
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    anyshmem.barrier()
    start.record()
    kernel(rows, signal)
    end.record()
    anyshmem.barrier()
    anyshmem.synchronize()
    if me == 0 and not (rows == message).all():
        raise SystemExit("a message did not come back as it was sent")
    return float(start.elapsed_time(end)) * 1000 / TRIPS


def main() -> None:
    kernels: list[Callable[..., None]] = [functools.partial(from_cpp, load_cpp()), from_triton]
    anyshmem.init()
    if anyshmem.n_pes() != 2:
        raise SystemExit("round_trip.py needs 2 PEs")
    signal = torch.from_dlpack(anyshmem.zeros(1, torch.int64))
    lines = ["| bytes | C++, us | Triton, us | ratio |", "|---|---|---|---|"]
    for size in SIZES:
        rows = torch.from_dlpack(anyshmem.zeros((TRIPS + 1, size // 8), torch.int64))
        # The languages alternate, so that both see the same machine. The first turn warms up.
        turns = [[microseconds(each, rows, signal) for each in kernels] for _ in range(REPEATS + 1)]
        cpp, ours = map(statistics.median, zip(*turns[1:], strict=True))
        lines.append(f"| {size} | {cpp:.2f} | {ours:.2f} | {ours / cpp:.2f} |")
    if anyshmem.my_pe() == 0:
        print(f"{torch.cuda.get_device_name()}, median of {REPEATS} runs of {TRIPS} round trips")
        print(*lines, sep="\n")
    anyshmem.finalize()


if __name__ == "__main__":
    main()
