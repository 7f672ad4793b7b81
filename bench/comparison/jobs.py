"""Runs benchmark programs, and keeps what they measured when they hang or crash."""

import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .results import BenchError, Run

GRACE_SECONDS = 30
"""How long a launcher gets to end its PEs and its MPS server."""

MAX_RESTARTS = 3


@dataclass
class Job:
    label: str
    launcher: Sequence[str | Path]
    program: Path
    environment: dict[str, str] = field(default_factory=dict)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first: a kernel that is killed under MPS can take its neighbours with it."""
    process.terminate()
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def follow(process: subprocess.Popen[bytes], patience: float, take: Callable[[str], bool]) -> bool:
    """Feeds lines to `take` until they end. False if it accepts none for `patience` seconds."""
    assert process.stdout is not None
    pending = b""
    deadline = time.monotonic() + patience
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (left := deadline - time.monotonic()) > 0 and selector.select(left):
            chunk = os.read(process.stdout.fileno(), 1 << 16)
            if not chunk:
                return True
            *lines, pending = (pending + chunk).split(b"\n")
            for line in (line.decode(errors="replace") for line in lines):
                if take(line):
                    deadline = time.monotonic() + patience
                else:
                    note(line)
    return False


def launch(job: Job, arguments: Sequence[str], run: Run, patience: float) -> str | None:
    """Adds the job's rows to `run`. Returns what went wrong, if anything did."""
    started = time.monotonic()
    with (
        tempfile.TemporaryDirectory(prefix="anyshmem-bench-") as meeting,
        subprocess.Popen(
            [*job.launcher, job.program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env={**os.environ, **job.environment, "BENCH_MEETING_FOLDER": meeting},
            start_new_session=True,
        ) as process,
    ):
        failure: str | None = "timed out"
        try:
            if follow(process, patience, run.take_line):
                status = process.wait(patience)
                failure = f"exit status {status}" if status != 0 else None
        except subprocess.TimeoutExpired:
            pass
        finally:
            if process.poll() is None:
                stop(process)
    note(f"{job.label}: {failure or 'done'} after {time.monotonic() - started:.1f} s")
    return failure


def run_once(job: Job, patience: float) -> Run:
    """Runs a program that takes no options."""
    run = Run(job.label)
    if failure := launch(job, [], run, patience):
        run.failures["*"] = failure
    return run


def list_points(job: Job, options: Sequence[str]) -> list[tuple[str, int]]:
    """The cases and sizes that an anyshmem-bench would run, in their order."""
    listing = subprocess.run(
        [job.program, "--list", *options],
        env={**os.environ, **job.environment},
        capture_output=True,
        text=True,
        check=False,
    )
    if listing.returncode != 0:
        raise BenchError(listing.stderr.strip().removeprefix("error: "))
    return [(words[0], int(words[1])) for words in map(str.split, listing.stdout.splitlines())]


def run_bench(job: Job, cases: Sequence[str], options: Sequence[str], patience: float) -> Run:
    """Runs an anyshmem-bench. After a case that hangs or crashes, it goes on with the next."""
    run = Run(job.label)
    points = list_points(job, [*(["--only", ",".join(cases)] if cases else []), *options])
    while points:
        names = ",".join(dict.fromkeys(name for name, _ in points))
        failure = launch(job, ["--json", "--only", names, *options], run, patience)
        points = [point for point in points if run.row(*point) is None]
        if not points:
            if failure:
                run.failures["*"] = f"{failure} after the last row"
            break
        if not run.setup or len(run.failures) == MAX_RESTARTS:
            run.failures["*"] = f"gave up ({failure})"
            break
        culprit, size = points[0]
        run.failures[culprit] = f"{failure or 'no result'} at {size} B"
        note(f"{job.label}: {culprit}: {run.failures[culprit]}")
        points = [point for point in points if point[0] != culprit]
    return run
