"""Starts the jobs of the tests beside this file, and collects what they print."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent

# With this, a rank can run the packages in this folder by `python -m`.
PYTHONPATH = os.pathsep.join([str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])])
FOR_RANKS = {"PYTHONPATH": PYTHONPATH, "GLOO_SOCKET_IFNAME": "lo"}


def run(*command: object, status: int = 0, **settings: str) -> list[str]:
    """Returns the lines of the standard output, sorted."""
    words = ["timeout", "-k", "30", "100", *map(str, command)]
    environment = {"ANYSHMEM_TIMEOUT": "40", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    settings["PYTHONUNBUFFERED"] = ""  # It would let the PEs' lines break into each other.
    result = subprocess.run(
        words, env=environment | os.environ | settings, capture_output=True, text=True
    )
    assert result.returncode == status, result.stdout + result.stderr
    return sorted(result.stdout.splitlines())


def torchrun(ranks: int, *command: object) -> list[str]:
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return run(*launcher, *loopback, *command, status=0, **FOR_RANKS)


def run_ranks(statuses: Sequence[int], folder: Path, *arguments: object) -> list[list[str]]:
    """Runs a Python for each status, and gives what each has printed.

    The ranks meet in a file of `folder`. No launcher is there to end the survivors of a death.
    """

    def rank(number: int) -> list[str]:
        place = {"RANK": str(number), "LOCAL_RANK": str(number), "WORLD_SIZE": str(len(statuses))}
        settings = FOR_RANKS | place | {"TEST_STORE": str(folder / "store")}
        return run(sys.executable, *arguments, status=statuses[number], **settings)

    with ThreadPoolExecutor(len(statuses)) as threads:
        return list(threads.map(rank, range(len(statuses))))


def passes_in(lines: list[str]) -> int:
    """Counts the runs of pytest that report passed tests. One that skips all ends with 0 too."""
    return len(re.findall(r"\d passed\b", "\n".join(lines)))
